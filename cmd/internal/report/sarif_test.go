package report_test

import (
	"errors"
	"strings"
	"testing"

	"admitc.dev/admitc/cmd/internal/report"
)

func TestAResultInNoFileHasAPhysicalLocation(t *testing.T) {
	var out strings.Builder
	log, err := report.NewSARIF(&out)
	if err == nil {
		err = errors.Join(log.Add(report.Finding{Rule: "pinned", Subject: "Pod shop/web"}), log.Close())
	}
	if want := `"physicalLocation":{"artifactLocation":{"uri":"cluster/Pod/shop/web"},"region":{"startLine":1}}`; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("got %s, %v", &out, err)
	}
}
