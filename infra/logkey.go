package infra

// logKeyActions is what CloudWatch Logs does with a key in order to write and read a log group.
var logKeyActions = []string{"kms:Encrypt", "kms:Decrypt", "kms:GenerateDataKey", "kms:DescribeKey"}

func (t *HelmTeardown) logsService() string { return "logs." + *t.stack.Region() + ".amazonaws.com" }

// shareLogKey lets CloudWatch Logs use the key, which CDK's log group leaves to its user. An imported key is not changed.
// The statement names no single log group, since each of them refers to the key.
func (t *HelmTeardown) shareLogKey() {
	if t.props.LogEncryptionKey == nil {
		return
	}
	use := statement{
		actions:    append([]string{"kms:ReEncrypt*", "kms:GenerateDataKey*"}, logKeyActions...),
		resources:  []string{"*"},
		conditions: map[string]any{"ArnLike": map[string]string{"kms:EncryptionContext:aws:logs:arn": t.arn("logs", "log-group:*")}},
	}.render()
	use.SetSid(nil) // several teardowns may share the key
	use.AddServicePrincipal(new(t.logsService()), nil)
	t.props.LogEncryptionKey.AddToResourcePolicy(use, nil)
}

// useLogKey lets CloudWatch Logs use the key, if there is one, on behalf of a function that writes its log.
func (t *HelmTeardown) useLogKey() []statement {
	if t.props.LogEncryptionKey == nil {
		return nil
	}
	return []statement{{
		sid: "UseLogKey", actions: logKeyActions, resources: []string{*t.props.LogEncryptionKey.KeyArn()},
		conditions: map[string]any{"StringEquals": map[string]string{"kms:ViaService": t.logsService()}},
	}}
}
