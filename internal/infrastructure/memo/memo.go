// Package memo caches what was built from a text, in bounded memory.
package memo

import "sync"

const (
	maxBytes      = 2 << 20
	entryOverhead = 256
)

// Cache maps texts to what was built from them. It is emptied when its texts exceed maxBytes.
// It is safe for concurrent use, and its zero value is ready.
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
	if err != nil || len(text) > maxBytes {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size += len(text) + entryOverhead
	if c.entries == nil || c.size > maxBytes {
		c.entries, c.size = map[string]T{}, len(text)+entryOverhead
	}
	c.entries[text] = value
	return value, nil
}
