// Package memo remembers what was parsed from a text, within a bound.
package memo

import "sync"

const (
	budget    = 2 << 20
	entryCost = 256
)

// Cache is safe for concurrent use, and its zero value is ready. It starts afresh when its texts outgrow a budget.
type Cache[T any] struct {
	mu      sync.Mutex
	entries map[string]T
	size    int
}

// Get returns what build makes of text. Errors are not remembered.
func (c *Cache[T]) Get(text string, build func(string) (T, error)) (T, error) {
	c.mu.Lock()
	value, ok := c.entries[text]
	c.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := build(text)
	if err != nil || len(text) > budget {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += len(text) + entryCost; c.entries == nil || c.size > budget {
		c.entries, c.size = map[string]T{}, len(text)+entryCost
	}
	c.entries[text] = value
	return value, nil
}
