package secret

import "strings"

// Named is one secret in the clear, for handing a Set to another process.
type Named struct {
	Name  string
	Value []byte
}

// List returns the secrets of the set, without their encoded forms.
func (s Set) List() []Named {
	var list []Named
	for _, known := range s.known {
		if isForm := strings.Contains(known.name, ":"); !isForm {
			list = append(list, Named{known.name, known.value})
		}
	}
	return list
}

// WithList returns s with the secrets that List returned for another set.
func (s Set) WithList(list []Named) Set {
	for _, named := range list {
		s = s.With(named.Name, string(named.Value))
	}
	return s
}
