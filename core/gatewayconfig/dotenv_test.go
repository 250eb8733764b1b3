package gatewayconfig_test

import (
	"maps"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
)

func TestParseDotenv_Values(t *testing.T) {
	for text, expected := range map[string]gatewayconfig.Env{
		"A=otter$RIVER7 \nB=${A}":           {"A": "otter$RIVER7", "B": "${A}"},
		`A="otter$RIVER7\d"`:                {"A": `otter$RIVER7\d`},
		"export A = 'x # y' # note\r\nB: z": {"A": "x # y", "B": "z"},
		"A=`it's`\n\n# B=1\nC=":             {"A": "it's", "C": ""},
		"A=\"one\ntwo\\nthree\"\nB='x\\ny'": {"A": "one\ntwo\nthree", "B": `x\ny`},
		"A=left#right":                      {"A": "left"},
		"A=\"open\nB=1":                     {"A": `"open`, "B": "1"},
	} {
		if actual := gatewayconfig.ParseDotenv(text); !maps.Equal(actual.Variables, expected) || actual.HasInvalidLine {
			t.Errorf("ParseDotenv(%q) = %+v, expected %v", text, actual, expected)
		}
	}
}

func TestParseDotenv_MasksWholeValue(t *testing.T) {
	for text, secret := range map[string]string{
		"NAS=otter$RIVER7":                 "otter$RIVER7",
		`NAS="otter\river${X}"`:            `otter\river${X}`,
		`NAS="otter\$RIVER7"`:              "otter$RIVER7",
		"NAS=otter#RIVER7 # note":          "otter#RIVER7",
		"NAS=`otter RIVER7`":               "otter RIVER7",
		"NAS=otterRIVER7\nNAS=replacement": "otterRIVER7",
		"not valid\nNAS=otterRIVER7":       "otterRIVER7",
	} {
		const expected = "use [masked] here"
		if actual := gatewayconfig.ParseDotenv(text).Secrets.Mask("use " + secret + " here"); actual != expected {
			t.Errorf("with .env %q: Mask = %q, expected %q", text, actual, expected)
		}
	}
}

func TestParseDotenv_InvalidLine(t *testing.T) {
	if actual := gatewayconfig.ParseDotenv("A=1\nnot valid\nB=2"); !actual.HasInvalidLine || len(actual.Variables) != 2 {
		t.Errorf("ParseDotenv = %+v, expected A, B and an invalid line", actual)
	}
}
