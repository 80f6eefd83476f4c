package cli

import (
	"encoding/xml"
	"fmt"
	"io"

	"awf/internal/application/tester"
)

// The elements of a JUnit report.
type (
	junitSuites struct {
		XMLName  xml.Name     `xml:"testsuites"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Suites   []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr"`
		Line    int           `xml:"line,attr"`
		Seconds string        `xml:"time,attr"`
		Failure *junitFailure `xml:"failure"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// writeJUnit writes one suite for each test file.
func writeJUnit(to io.Writer, report *tester.Report) {
	suites := junitSuites{Tests: len(report.Cases), Failures: report.Failed}
	for i, result := range report.Cases {
		if i == 0 || result.File != report.Cases[i-1].File {
			suites.Suites = append(suites.Suites, junitSuite{Name: result.Workflow})
		}
		suite := &suites.Suites[len(suites.Suites)-1]
		entry := junitCase{
			Name: result.Name, Class: result.Workflow, File: result.File, Line: result.Line,
			Seconds: fmt.Sprintf("%.3f", result.Duration.Seconds()),
		}
		if !result.Passed {
			entry.Failure = &junitFailure{Message: result.Failures[0], Text: describeFailure(result)}
			suite.Failures++
		}
		suite.Tests++
		suite.Cases = append(suite.Cases, entry)
	}
	document, _ := xml.MarshalIndent(suites, "", "  ") // These types hold only text and numbers.
	fmt.Fprintf(to, "%s%s\n", xml.Header, document)
}
