package stack

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// logOrder has the log groups that are most often needed first.
var logOrder = []string{"worker", "cloud", "workflow", "onevent", "iscomplete", "drain", "reports"}

// Setup is what a status says about how a teardown is deployed.
type Setup struct {
	// Settings are the deployed ones, with their defaults and without the overrides.
	Settings *settings.Settings `json:"settings,omitempty"`
	// SettingsUnknown says why there are none. That fails no status, since all else is read without the template.
	SettingsUnknown string `json:"settingsUnknown,omitempty"`
	// LogGroups is keyed as in a Deployment.
	LogGroups map[string]string `json:"logGroups,omitempty"`
}

func (c *Client) setups(ctx context.Context, s Stack) []Setup {
	setups := make([]Setup, len(s.Teardowns))
	for i, t := range s.Teardowns {
		setup := &setups[i]
		if setup.LogGroups = map[string]string{"reports": t.ReportGroup}; !t.Deployed() {
			continue
		}
		deployed, err := c.Deployment(ctx, t)
		var chosen settings.Settings
		if err == nil {
			setup.LogGroups = deployed.LogGroups
			chosen, err = deployed.Settings()
		}
		if err != nil {
			setup.SettingsUnknown = report.Clip(err.Error(), report.MaxText)
		} else {
			setup.Settings = &chosen
		}
	}
	return setups
}

func (s Setup) write(b *strings.Builder) {
	if s.SettingsUnknown != "" {
		line(b, "Settings", "not known: "+s.SettingsUnknown)
	} else if s.Settings != nil {
		line(b, "Settings", settingsText(*s.Settings))
	}
	label, shared := "Logs", s.LogGroups["worker"]
	if shared != "" && shared == s.LogGroups["cloud"] {
		line(b, label, "functions: "+shared)
		label = ""
	} else {
		shared = ""
	}
	for _, name := range logOrder {
		if group := s.LogGroups[name]; group != "" && group != shared {
			line(b, label, name+": "+group)
			label = ""
		}
	}
}

// settingsText writes each setting as `override set --setting` takes it.
func settingsText(s settings.Settings) string {
	var values map[string]any
	data, _ := json.Marshal(s) // plain data, whose fields have the settings' names
	_ = json.Unmarshal(data, &values)
	var pairs []string
	for _, name := range settings.Names() {
		if text := settingText(values[name]); text != "" {
			pairs = append(pairs, name+"="+text)
		}
	}
	return strings.Join(pairs, " ")
}
