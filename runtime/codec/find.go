package codec

import (
	"strconv"

	"github.com/go-faster/jx"
)

// Find returns the JSON text of the value at path, whose items are the
// unescaped tokens of a JSON pointer. The result aliases json.
//
// Find reads no further than the value and so does not vouch for the rest. Of a
// repeated key it takes the first; every decoder refuses such an object.
func Find(json []byte, path []string) (raw []byte, ok bool) {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(json)
	for _, token := range path {
		if !findKey(d, token) && !findItem(d, token) {
			return nil, false
		}
	}
	d.Next() // passes white space, which Raw would include
	raw, err := d.Raw()
	return raw, err == nil
}

func findKey(d *jx.Decoder, key string) bool {
	if d.Next() != jx.Object {
		return false
	}
	members, err := d.ObjIter()
	for err == nil && members.Next() {
		if string(members.Key()) == key {
			return true
		}
		err = d.Skip()
	}
	d.ResetBytes(nil)
	return false
}

func findItem(d *jx.Decoder, token string) bool {
	if d.Next() != jx.Array {
		return false
	}
	index, err := strconv.ParseUint(token, 10, 31)
	if err != nil || len(token) > 1 && token[0] == '0' {
		return false
	}
	items, err := d.ArrIter()
	for ; err == nil && items.Next(); index-- {
		if index == 0 {
			return true
		}
		err = d.Skip()
	}
	return false
}
