package codec

import (
	"strings"
	"sync"
)

// tagIndex is the quick way to the branch of a union whose tag sets its objects apart.
type tagIndex struct {
	once sync.Once
	key  *key
	// values holds the tags that are strings, and branches the branch of each.
	values   keyTable
	branches []int
}

func (u *Union) indexTags() {
	var values []string
	for n, branch := range u.Branches {
		for _, tag := range branch.Tags {
			if tag[0] == '"' && !strings.Contains(tag, `\`) {
				values = append(values, tag[1:len(tag)-1])
				u.index.branches = append(u.index.branches, n)
			}
		}
	}
	u.index.key = &newKeyTable([]string{u.Tag}, ":").keys[0]
	u.index.values = newKeyTable(values, "")
}

// chooseByTag returns the branch for the object at the cursor, or -1 where it takes a closer look.
//
// It hops from string to string, and so may run out of an object that has no tag or is
// malformed. That does no harm: the branch requires its tag, and refuses such an object.
func (d *Decoder) chooseByTag(u *Union) int {
	u.index.once.Do(u.indexTags)
	tag := u.index.key
	for i := d.pos; len(tag.text) <= shortKey; {
		i = d.plainEnd(i)
		if d.byteAt(i) != '"' {
			i = d.space(i)
			if d.byteAt(i) != '"' {
				break
			}
		}
		if d.differs(tag, i+1) == 0 {
			i = d.space(i + 1 + len(tag.text))
			if d.byteAt(i) == '"' {
				if value := d.find(&u.index.values, i+1); value != nil {
					return u.index.branches[value.index]
				}
			}
			break
		}
		i = d.plainEnd(i + 1)
		if uint16(d.wordAt(i)) != '"'|':'<<8 {
			break
		}
		i = d.space(i + 2)
		switch d.byteAt(i) {
		case '"':
			if end := d.plainEnd(i + 1); d.byteAt(end) == '"' {
				i = end + 1
			} else {
				i = d.end(i)
			}
		case '{', '[':
			i = d.end(i)
		}
	}
	return -1
}
