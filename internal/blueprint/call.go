package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// Call serves an adapter in another language. It runs Draw if the input has Properties, and otherwise Check.
// The answer has either a "result" or an "error".
func Call(request []byte) []byte {
	result, err := call(request)
	if err != nil {
		return []byte(encode(object{"error": err.Error()}))
	}
	return []byte(encode(object{"result": result}))
}

func call(request []byte) (any, error) {
	var in Input
	err := json.Unmarshal(request, &in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.HasPrefix(wrong.Field, "Props.") {
		prop := strings.Split(wrong.Field, ".")[1]
		if wrong.Type == reflect.TypeFor[time.Duration]() {
			return nil, in.errorf("property " + prop + ": must be a Duration that is known at synth, not a token")
		}
		return nil, in.errorf("property "+prop+": a %s is of the wrong type here", strings.Fields(wrong.Value)[0])
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the construct's input: %w", err)
	case in.Properties == nil:
		return Check(in)
	}
	return Draw(in)
}
