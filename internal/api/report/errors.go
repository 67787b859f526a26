package report

import "errors"

// CauseOf explains an error that has a Cause method. Any other counts as an error of the cluster.
func CauseOf(err error) Cause {
	var explained interface{ Cause() Cause }
	if errors.As(err, &explained) {
		return explained.Cause()
	}
	return Cause{Code: ClusterError, Detail: Clip(err.Error(), MaxText)}
}
