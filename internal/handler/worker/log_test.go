package worker

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func TestAnUnchangedSituationIsLoggedOnce(t *testing.T) {
	var out bytes.Buffer
	l := newLogger(slog.New(slog.NewJSONHandler(&out, nil)))
	denied, dead := &report.Cause{Code: report.DeleteRefused, Detail: "no"}, &report.Cause{Code: report.WebhookFailed, Detail: "dead"}

	for _, e := range []engine.Event{{Cause: denied}, {Cause: dead}, {Waiting: []workflow.Waiting{{For: "Pod a"}, {For: "Pod b"}}}, {Waiting: []workflow.Waiting{{For: "Pod b"}}}} {
		e.Release = "shop/app"
		for range 50 {
			l.observe(e)
		}
	}
	l.observe(engine.Event{Release: "shop/app", Failed: true, Cause: dead})

	var messages []string
	for line := range strings.Lines(out.String()) {
		var record struct{ Msg, Release string }
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		assert.Equal(t, "shop/app", record.Release)
		messages = append(messages, record.Msg)
	}
	assert.Equal(t, []string{"retrying", "retrying", "waiting", "waiting", "failed"}, messages)
}
