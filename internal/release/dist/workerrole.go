package dist

import (
	"errors"
	"reflect"
	"slices"
	"strings"
)

// newWorkerRole is the condition under which the template makes the worker's role and lets it into the cluster.
const newWorkerRole = "NewWorkerRole"

// acceptWorkerRole lets the parameter WorkerRoleArn take the place of the worker's own role and its access entry.
func (t *template) acceptWorkerRole() error {
	role, access := t.find("HelmTeardownWorkerRole"), t.find("HelmTeardownAccess")
	policy, preflight := t.find("HelmTeardownWorkerPolicy"), t.find("HelmTeardownPreflight", "Custom::HelmTeardownPreflight")
	if slices.Contains([]string{role, access, policy, preflight}, "") {
		return errors.New("the worker's role, policy, access entry or preflight check is not in the template")
	}
	ownArn := object{"Fn::GetAtt": []any{role, "Arn"}}
	eitherArn := choose(newWorkerRole, ownArn, ref("WorkerRoleArn"))
	for id, r := range t.Resources {
		if id == role || id == access {
			r.Condition = newWorkerRole
		} else {
			replace(r.Properties, ownArn, eitherArn)
			// DependsOn may not name a resource that has a condition. A reference inside Fn::If orders them instead.
			r.DependsOn = slices.DeleteFunc(r.DependsOn, func(other string) bool { return other == role || other == access })
		}
		t.Resources[id] = r
	}
	replace(t.Outputs, ownArn, eitherArn)
	t.Resources[preflight].Properties["WorkerAccessEntry"] = onlyIf(newWorkerRole, ref(access))

	givenName := choose("HasWorkerRoleName", ref("WorkerRoleName"), selectPart(1, ref("WorkerRoleArn")))
	p := t.Resources[policy].Properties
	p["Roles"] = []any{choose(newWorkerRole, ref(role), givenName)}
	// Other stacks may share a given role, and under one name would overwrite each other's policy.
	unique := object{"Fn::Join": []any{"-", []any{"helm-teardown", selectPart(2, ref("AWS::StackId"))}}}
	p["PolicyName"] = choose(newWorkerRole, p["PolicyName"], unique)
	return nil
}

// find gives the logical id that has this prefix, and one of these types if any are given.
func (t *template) find(prefix string, types ...string) string {
	for id, r := range t.Resources {
		if strings.HasPrefix(id, prefix) && (types == nil || slices.Contains(types, r.Type)) {
			return id
		}
	}
	return ""
}

// replace puts replacement wherever old is inside value.
func replace(value any, old, replacement object) any {
	if reflect.DeepEqual(value, old) {
		return replacement
	}
	switch value := value.(type) {
	case object:
		for key, item := range value {
			value[key] = replace(item, old, replacement)
		}
	case []any:
		for i, item := range value {
			value[i] = replace(item, old, replacement)
		}
	}
	return value
}

func choose(condition string, then, otherwise any) object {
	return object{"Fn::If": []any{condition, then, otherwise}}
}

// selectPart is one of the parts between an ARN's slashes.
func selectPart(index int, arn object) object {
	return object{"Fn::Select": []any{index, object{"Fn::Split": []any{"/", arn}}}}
}
