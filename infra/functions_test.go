package infra_test

import (
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/assert"
)

func TestTheWorkerHasAWholeProcessorAndAMemoryLimit(t *testing.T) {
	a := newApp(t)
	cluster := importedCluster(a.stack)
	in := func(id string) constructs.Construct { return constructs.NewConstruct(a.stack, &id) }
	a.teardown(in("Default"), props{Cluster: cluster})
	a.teardown(in("Large"), props{Cluster: cluster, WorkerMemorySize: 4096})
	tpl := a.synth(a.stack)

	for id, want := range map[string]string{"Default": "1769", "Large": "4096"} {
		worker := tpl.at(id + workerPath).Properties
		assert.Equal(t, want, encode(worker["MemorySize"]))
		assert.Contains(t, encode(worker["Environment"]), `"GOMEMLIMIT":"`+want+`000000"`)
	}
	assert.Contains(t, panicOf(func() { a.teardown(in("Small"), props{Cluster: cluster, WorkerMemorySize: 512}) }),
		"property WorkerMemorySize: 512 is not from 1769 to 10240 MB")
}

func TestEveryLogGroupTakesTheKey(t *testing.T) {
	a := newApp(t)
	a.teardown(a.stack, props{Cluster: importedCluster(a.stack), LogEncryptionKey: awskms.NewKey(a.stack, new("Key"), nil)})
	tpl := a.synth(a.stack)

	assert.NotEmpty(t, tpl.ofType("AWS::Logs::LogGroup"))
	for _, group := range tpl.ofType("AWS::Logs::LogGroup") {
		assert.Contains(t, encode(group.Properties["KmsKeyId"]), tpl.id("/Key/Resource"), group.Metadata.Path)
	}
	assert.Contains(t, encode(tpl.at("/Key/Resource").Properties["KeyPolicy"]), `"Service":{"Fn::Join":["",["logs.",{"Ref":"AWS::Region"},".amazonaws.com"]]}`)
	assert.Contains(t, encode(tpl.at("/Cloud/Policy/Resource").Properties), "UseLogKey")
}
