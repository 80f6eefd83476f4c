// Package domain holds what every other package shares: values, classified errors, and diagnostics with their positions.
package domain
