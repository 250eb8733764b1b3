package model_test

import (
	"encoding/json"
	"testing"

	"github.com/warmtop/warmtop/model"
)

func TestCostIn_EncodesOnlySelectedUnit(t *testing.T) {
	cost := model.Cost{USD: 2, Tokens: 10}.Add(model.Cost{USD: 0.5, Tokens: 3}).Sub(model.Cost{USD: 1, Tokens: 0.4})
	for unit, expected := range map[model.Unit]string{
		model.UnitUSD:    `{"usd":1.5}`,
		model.UnitTokens: `{"usd":null,"tokens":13}`,
	} {
		if actual, err := json.Marshal(cost.In(unit)); err != nil || string(actual) != expected {
			t.Errorf("In(%d) encodes as %s (error %v), expected %s", unit, actual, err, expected)
		}
	}
}
