version: "2"
linters:
  enable: [copyloopvar, errorlint, exhaustive, gocritic, misspell, nilnesserr, revive, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    errcheck:
      # Closing or removing after a read, or as a last resort, leaves nothing to do about an error.
      exclude-functions:
        - (*os.File).Close
        - (*database/sql.DB).Close
        - os.Remove
        - os.RemoveAll
  exclusions:
    rules:
      # Functions are named with a verb and a noun, even where the verb is the package name, as in decode.DecodeEntry.
      - linters: [revive]
        text: that stutters
formatters:
  enable: [gofmt]
