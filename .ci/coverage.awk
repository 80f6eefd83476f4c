# Merges Go cover profiles, prints the coverage of each package, and fails unless all are above minimum percent.
# A profile's lines are: FILE:RANGE STATEMENTS HITS

!/^mode:/ {
	statements[$1] = $2
	hits[$1] += $3
}

END {
	for (block in statements) {
		package = block
		sub("/[^/]*$", "", package)
		total[package] += statements[block]
		if (hits[block] > 0) covered[package] += statements[block]
	}
	for (package in total) {
		percent = 100 * covered[package] / total[package]
		printf "%s coverage: %.1f%%\n", package, percent
		packages++
		if (percent <= minimum) failed = 1
	}
	exit failed || packages == 0
}
