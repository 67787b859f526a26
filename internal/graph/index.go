package graph

// index holds a list of values for each key. Its zero value is ready to use.
type index[K comparable, V any] map[K][]V

func (x *index[K, V]) add(key K, value V) {
	if *x == nil {
		*x = index[K, V]{}
	}
	(*x)[key] = append((*x)[key], value)
}

// first is the first value of a key, or the zero value if it has none.
func (x *index[K, V]) first(key K) (value V) {
	if values := (*x)[key]; len(values) > 0 {
		return values[0]
	}
	return value
}

// cache holds answers that are worked out when they are first asked for. Its zero value is ready to use.
type cache[K comparable, V any] map[K]V

func (c *cache[K, V]) get(key K, find func() V) V {
	if *c == nil {
		*c = cache[K, V]{}
	}
	value, known := (*c)[key]
	if !known {
		value = find()
		(*c)[key] = value
	}
	return value
}
