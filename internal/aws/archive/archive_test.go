package archive

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestVersion1StillOpens(t *testing.T) {
	stored := read(t, "testdata/version1.json")

	record, err := decode(stored)

	require.NoError(t, err)
	again, err := json.Marshal(record)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(again), "no field is lost")
}

func TestVersion1OfASweepsReportStillOpens(t *testing.T) {
	const stored = `{"version":1,"succeeded":false,"mode":"delete","stackId":"arn:aws:cloudformation:us-east-1:123456789012:stack/shop/5f0c1a20",
		"cluster":"shop","region":"us-east-1","started":"2026-03-01T10:20:00Z","finished":"2026-03-01T10:34:00Z",
		"causes":[{"code":"CloudLeftovers","object":"security group sg-1","detail":"is still in use","next":"delete what uses it"}],
		"notes":[{"kind":"changed","text":"Deleted 1 network interface: eni-1"}]}`
	script := awsxtest.New(t).On("GetLogEvents", &logs.GetLogEventsOutput{Events: []types.OutputLogEvent{{Message: new(stored)}}})

	sweep, err := LatestSweep(t.Context(), logs.NewFromConfig(script.Config()), "group")

	require.NoError(t, err)
	again, err := json.Marshal(sweep)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(again), "no field is lost")
	assert.Equal(t, "sweep", *script.Calls()[0].Input.(*logs.GetLogEventsInput).LogStreamName)
}

func TestOtherRecordsAreRefused(t *testing.T) {
	for record, want := range map[string]string{
		`{"version":2,"causes":"another shape"}`: "upgrade it",
		`{"succeeded":true}`:                     "has no version",
		`START RequestId`:                        "cannot be read",
	} {
		_, err := decode(record)
		assert.ErrorContains(t, err, want)
	}
}

// lagging answers as the service may and the emulator does not: with empty pages, and with a stream
// whose records have expired.
type lagging struct{ API }

func (lagging) DescribeLogStreams(context.Context, *logs.DescribeLogStreamsInput, ...func(*logs.Options)) (*logs.DescribeLogStreamsOutput, error) {
	return &logs.DescribeLogStreamsOutput{LogStreams: []types.LogStream{
		{LogStreamName: new("report/a"), CreationTime: new(int64(1))},
		{LogStreamName: new("report/ab"), CreationTime: new(int64(2))},
		{LogStreamName: new("report/empty"), CreationTime: new(int64(3))},
	}}, nil
}

func (lagging) GetLogEvents(_ context.Context, in *logs.GetLogEventsInput, _ ...func(*logs.Options)) (*logs.GetLogEventsOutput, error) {
	out := &logs.GetLogEventsOutput{NextForwardToken: new("end")}
	switch {
	case in.NextToken == nil:
		out.NextForwardToken = new("more")
	case *in.NextToken == "more" && *in.LogStreamName != "report/empty":
		out.Events = []types.OutputLogEvent{{Message: new(`{"version":1,"run":"` + *in.LogStreamName + `"}`)}}
	}
	return out, nil
}

func TestLatestLooksPastEmptyPagesAndStreams(t *testing.T) {
	for run, want := range map[string]string{"": "report/ab", "a": "report/a"} {
		record, err := Latest(t.Context(), lagging{}, "group", run)
		require.NoError(t, err)
		assert.Equal(t, want, record.Run)
	}
	record, err := Latest(t.Context(), lagging{}, "group", "empty")
	require.NoError(t, err)
	assert.Nil(t, record)
}
