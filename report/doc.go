// Package report writes one result as a terminal table, JSON, JUnit, a web page,
// a picture, CSV or Markdown, and reads the JSON back.
//
// Every string in a result is untrusted, and stays text in every format. Only
// JSON is complete: the other formats shorten long text and long lists, and
// show where they did. No writer changes the result, and each gives the same
// bytes for the same result.
package report
