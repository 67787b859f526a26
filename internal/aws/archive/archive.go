// Package archive keeps each report in a log group that outlives its stack, and finds it again.
package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

const streamPrefix = "report/"

// API is the part of CloudWatch Logs that the archive uses.
type API interface {
	CreateLogStream(context.Context, *logs.CreateLogStreamInput, ...func(*logs.Options)) (*logs.CreateLogStreamOutput, error)
	PutLogEvents(context.Context, *logs.PutLogEventsInput, ...func(*logs.Options)) (*logs.PutLogEventsOutput, error)
	logs.DescribeLogGroupsAPIClient
	logs.DescribeLogStreamsAPIClient
	logs.GetLogEventsAPIClient
}

// Record is what is stored: a report, and what it takes to find the fence once the stack is gone.
type Record struct {
	report.Report
	Project string `json:"project,omitempty"`
	Region  string `json:"region,omitempty"`
}

// Write stores the report as one JSON record, in a stream named after its run. It is safe to repeat.
func Write(ctx context.Context, api API, group string, r Record) error {
	return Append(ctx, api, group, streamPrefix+r.Run, r)
}

// Append adds a value to a stream of the group, as one JSON record.
func Append(ctx context.Context, api API, group, stream string, value any) error {
	record, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = api.CreateLogStream(ctx, &logs.CreateLogStreamInput{LogGroupName: &group, LogStreamName: &stream})
	if err != nil && !awsx.HasCode(err, "ResourceAlreadyExistsException") {
		return fmt.Errorf("create a stream in %s: %w", group, err)
	}
	out, err := api.PutLogEvents(ctx, &logs.PutLogEventsInput{
		LogGroupName:  &group,
		LogStreamName: &stream,
		LogEvents:     []types.InputLogEvent{{Message: new(string(record)), Timestamp: new(time.Now().UnixMilli())}},
	})
	switch {
	case err != nil:
		return fmt.Errorf("write to %s: %w", group, err)
	case out.RejectedLogEventsInfo != nil:
		return fmt.Errorf("write to %s: the record's time was rejected", group)
	}
	return nil
}

// Groups lists the log groups whose names begin with prefix, oldest first.
func Groups(ctx context.Context, api API, prefix string) ([]string, error) {
	var groups []types.LogGroup
	for pages := logs.NewDescribeLogGroupsPaginator(api, &logs.DescribeLogGroupsInput{LogGroupNamePrefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the log groups under %s: %w", prefix, err)
		}
		groups = append(groups, page.LogGroups...)
	}
	slices.SortStableFunc(groups, func(a, b types.LogGroup) int {
		return cmp.Compare(aws.ToInt64(a.CreationTime), aws.ToInt64(b.CreationTime))
	})
	names := make([]string, len(groups))
	for i, group := range groups {
		names[i] = aws.ToString(group.LogGroupName)
	}
	return names, nil
}

// Latest is the group's newest report, or nil if it has none. A run narrows that to one execution's.
func Latest(ctx context.Context, api API, group, run string) (*Record, error) {
	var streams []types.LogStream
	input := &logs.DescribeLogStreamsInput{LogGroupName: &group, LogStreamNamePrefix: new(streamPrefix + run)}
	for pages := logs.NewDescribeLogStreamsPaginator(api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the reports in %s: %w", group, err)
		}
		streams = append(streams, page.LogStreams...)
	}
	slices.SortStableFunc(streams, func(a, b types.LogStream) int {
		return cmp.Compare(aws.ToInt64(b.CreationTime), aws.ToInt64(a.CreationTime))
	})
	for _, stream := range streams {
		name := aws.ToString(stream.LogStreamName)
		if run != "" && strings.TrimPrefix(name, streamPrefix) != run {
			continue
		}
		records, err := Read(ctx, api, group, name)
		if err != nil {
			return nil, err
		}
		// A stream outlives its records, which expire.
		if len(records) > 0 {
			return decode(records[len(records)-1])
		}
	}
	return nil, nil
}

// Read lists a stream's records, oldest first. A stream that does not exist has none.
// It reads to the stream's end, which is where the token repeats. A page before it may be empty.
func Read(ctx context.Context, api API, group, stream string) (records []string, _ error) {
	input := &logs.GetLogEventsInput{LogGroupName: &group, LogStreamName: &stream, StartFromHead: new(true)}
	pages := logs.NewGetLogEventsPaginator(api, input, func(o *logs.GetLogEventsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if awsx.NotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s in %s: %w", stream, group, err)
		}
		for _, event := range page.Events {
			records = append(records, aws.ToString(event.Message))
		}
	}
	return records, nil
}

// decode reads a stored report. It ignores fields that it does not know.
func decode(record string) (*Record, error) {
	var r Record
	err := json.Unmarshal([]byte(record), &r)
	switch {
	case r.Version > report.Version:
		return nil, fmt.Errorf("the report is in format version %d, and this program reads up to %d: upgrade it", r.Version, report.Version)
	case err != nil:
		return nil, fmt.Errorf("the stored report cannot be read: %w", err)
	case r.Version < 1:
		return nil, errors.New("the stored report has no version")
	}
	return &r, nil
}
