package avro

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/event"
)

// measure is what the number under a logical type counts, and in which unit.
type measure struct {
	quantity string
	unit     time.Duration
}

var measures = map[string]measure{
	"time-millis":            {"time of day", time.Millisecond},
	"time-micros":            {"time of day", time.Microsecond},
	"timestamp-millis":       {"instant", time.Millisecond},
	"timestamp-micros":       {"instant", time.Microsecond},
	"timestamp-nanos":        {"instant", time.Nanosecond},
	"local-timestamp-millis": {"local time", time.Millisecond},
	"local-timestamp-micros": {"local time", time.Microsecond},
	"local-timestamp-nanos":  {"local time", time.Nanosecond},
}

func isDecimal(n *node) bool { return n.logical == "decimal" || n.logical == "big-decimal" }

// resolveLogical returns what keeps the meaning of a value whose types match but for
// their logical types. It returns nil where the value stays as it is.
func resolveLogical(writer, reader *node) (conversion, error) {
	from := measures[writer.logical]
	to := measures[reader.logical]
	switch {
	case writer.logical == "decimal" && isDecimal(reader):
		return resolveDecimal(writer, reader), nil
	case writer.logical == reader.logical, reader.logical == "":
		return nil, nil
	case writer.logical == "" && !isDecimal(reader):
		return nil, nil // only the reader says what the value means; for a decimal, the scale would be a guess
	case from.quantity != "" && from.quantity == to.quantity:
		return changeUnit(from.unit, to.unit, reader.logical), nil
	}
	return nil, fmt.Errorf("%s cannot be read as %s", cmp.Or(writer.logical, writer.kind), reader.logical)
}

// resolveDecimal leaves it to the encoder to refuse a number that the reader's scale or precision cannot hold.
func resolveDecimal(writer, reader *node) conversion {
	if reader.logical == "decimal" && writer.Scale == reader.Scale && writer.Precision <= reader.Precision {
		return nil
	}
	return func(v any) (any, error) {
		unscaled := v.([]byte)
		number := avro.RatFromBytes(unscaled, writer.Scale)
		if number.Sign() == 0 && len(bytes.TrimLeft(unscaled, "\x00")) > 0 { // the library's answer to a huge number
			return nil, &event.ValidationError{Rule: "type", Message: "has too many digits"}
		}
		return number, nil
	}
}

func changeUnit(from, to time.Duration, target string) conversion {
	return func(v any) (any, error) {
		count := reflect.ValueOf(v).Int() // an int32 or an int64
		if from < to {
			if count%int64(to/from) != 0 {
				return nil, &event.ValidationError{Rule: "type", Message: "is more precise than a " + target + " can hold"}
			}
			return count / int64(to/from), nil
		}
		factor := int64(from / to)
		if count > math.MaxInt64/factor || count < math.MinInt64/factor {
			return nil, &event.ValidationError{Rule: "type", Message: "is outside the range of a " + target}
		}
		return count * factor, nil
	}
}
