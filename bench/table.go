package main

import (
	"fmt"
	"slices"
	"time"
)

// side does a job once, checks the result, and returns how long the job took.
type side func() time.Duration

// takeTurns runs the sides in turn, once to warm up and then for some rounds, and returns the median of each.
func takeTurns(rounds int, sides ...side) []time.Duration {
	if *quick {
		rounds = rounds/4 + 1
	}
	times := make([][]time.Duration, len(sides))
	for range rounds + 1 {
		for i, side := range sides {
			times[i] = append(times[i], side())
		}
	}
	medians := make([]time.Duration, len(sides))
	for i := range times {
		medians[i] = median(times[i][1:])
	}
	return medians
}

func median[T quantity](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// size is an amount of memory in bytes.
type size int64

const megabyte size = 1e6

type quantity interface{ time.Duration | size }

func format[T quantity](value T) string {
	units := []string{"ns", "µs", "ms", "s"}
	if _, isSize := any(value).(size); isSize {
		units = []string{"B", "kB", "MB", "GB"}
	}
	number := float64(value)
	for ; number >= 999.5 && len(units) > 1; units = units[1:] {
		number /= 1000
	}
	return fmt.Sprintf("%.3g %s", number, units[0])
}

// ratioRow prints a row whose goal is the most that ours may be, as a multiple of theirs.
func ratioRow[T quantity](job string, ours T, peer string, theirs T, goal float64) {
	row(job, ours, peer, theirs, fmt.Sprintf("%g×", goal), float64(ours) <= goal*float64(theirs))
}

// limitRow prints a row whose goal is the most that ours may be.
func limitRow[T quantity](job string, ours T, peer string, theirs, goal T) {
	row(job, ours, peer, theirs, format(goal), ours <= goal)
}

func row[T quantity](job string, ours T, peer string, theirs T, goal string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	printRow(job, format(ours), peer, format(theirs), ratio(ours, theirs), goal, verdict)
}

func ratio[T quantity](ours, theirs T) string {
	return fmt.Sprintf("%.3g×", float64(ours)/float64(theirs))
}

func printHeader() {
	printRow("Job", "awf", "Beside", "Theirs", "Ratio", "Goal", "Result")
	printRow("---", "--:", "---", "--:", "--:", "--:", "---")
}

func printRow(job, ours, peer, theirs, ratio, goal, result string) {
	fmt.Printf("| %-48s | %8s | %-22s | %8s | %8s | %6s | %-10s |\n", job, ours, peer, theirs, ratio, goal, result)
}
