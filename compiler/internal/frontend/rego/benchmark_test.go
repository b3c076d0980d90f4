package rego_test

import "testing"

// BenchmarkTranslate is the work that a template adds to each run of admitc.
func BenchmarkTranslate(b *testing.B) {
	c := readConstructs(b)
	for b.Loop() {
		for _, template := range c.templates {
			if _, err := translate(template, c.libs, c.parameters); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(c.templates)), "ms/template")
}
