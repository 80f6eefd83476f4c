// Package display makes text fit to show: free of control codes, cut to length, with counts and durations in words.
package display
