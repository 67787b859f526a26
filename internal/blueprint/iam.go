package blueprint

import (
	"slices"
	"strings"
)

const (
	lambdaService = "lambda.amazonaws.com"
	statesService = "states.amazonaws.com"
)

// statement allows actions on resources. Its sid is the key to docs/security.md.
type statement struct {
	sid        string
	actions    []string
	resources  []string
	conditions object
	// wildcard says why the resources cannot be named exactly.
	wildcard string
	when     when
}

var everything = []string{"*"}

// onlyIf makes statements optional.
func (d *design) onlyIf(w when, statements ...statement) []statement {
	for i := range statements {
		statements[i].when = d.both(w, statements[i].when)
	}
	return statements
}

func (s statement) render() object {
	return object{
		"Sid": orNil(s.sid), "Effect": "Allow", "Action": oneOrMany(s.actions), "Resource": oneOrMany(s.resources),
		"Condition": whenTrue(s.conditions != nil).then(s.conditions),
	}
}

func oneOrMany(items []string) any {
	if len(items) == 1 {
		return items[0]
	}
	return items
}

func document(statements ...any) object {
	return object{"Version": "2012-10-17", "Statement": statements}
}

// policy gives a policy's document, and explains each wildcard in it to cdk-nag.
func policy(statements []statement) (_ object, accepted []Finding) {
	var rendered []any
	for _, s := range filter(statements, func(s statement) bool { return s.when != never }) {
		rendered = append(rendered, s.when.then(s.render()))
		if s.wildcard == "" {
			continue
		}
		pattern := `/^Resource::arn:.*\*/`
		if slices.Equal(s.resources, everything) {
			pattern = `/^Resource::\*$/`
		}
		finding := accept("IAM5", s.sid+": "+s.wildcard)
		finding.AppliesTo = []map[string]string{{"regex": pattern}}
		accepted = append(accepted, finding)
	}
	return document(rendered...), accepted
}

func accept(rule, reason string) Finding { return Finding{ID: "AwsSolutions-" + rule, Reason: reason} }

// role has no permissions.
func (d *design) role(path, service string) Part {
	return Part{Path: path, Type: roleKind, Properties: object{
		"AssumeRolePolicyDocument": document(object{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": object{"Service": service}}),
		"PermissionsBoundary":      d.given(d.boundary).then(d.boundary),
	}}
}

// roleWith keeps the policy inside the role, which saves a resource.
func (d *design) roleWith(path, service string, statements []statement) Part {
	role := d.role(path, service)
	content, accepted := policy(statements)
	role.Properties["Policies"], role.Accepted = []any{object{"PolicyName": "HelmTeardown", "PolicyDocument": content}}, accepted
	return role
}

// addPolicy names the policy after the stack and the teardown, since others may share a role that the user gave.
func (d *design) addPolicy(path, roleName string, statements []statement) {
	content, accepted := policy(statements)
	d.add(Part{Path: path, Type: "AWS::IAM::Policy", Accepted: accepted, Properties: object{
		"PolicyName": "helm-teardown-" + stackUUID + "-" + d.address, "PolicyDocument": content, "Roles": []string{roleName},
	}})
}

// arn names a resource in the stack's own account and region.
func (d *design) arn(service, resource string) string {
	return d.arnIn(d.env.Region, service, resource)
}

func (d *design) arnIn(region, service, resource string) string {
	return strings.Join([]string{"arn", d.env.Partition, service, region, d.env.Account, resource}, ":")
}

func (d *design) instanceProfileArn(name string) string {
	return d.arnIn("", "iam", "instance-profile/"+name)
}

// machinePart begins an ARN like the machine's, of a resource of that type. It drops any version or alias.
func machinePart(machineArn, resourceType string) string {
	piece := func(index int) string { return field(machineArn, ":", index) }
	return strings.Join([]string{"arn", piece(1), "states", piece(3), piece(4), resourceType, piece(6)}, ":")
}

func onExecutions(sid, machineArn string, actions ...string) statement {
	return statement{
		sid: sid, actions: actions, resources: []string{machinePart(machineArn, "execution") + ":*"},
		wildcard: "Executions of this one state machine get their names at run time.",
	}
}

func invoke(sid string, functionArns ...string) statement {
	return statement{sid: sid, actions: []string{"lambda:InvokeFunction"}, resources: functionArns}
}
