package service

import (
	"bytes"
	"encoding/json"
)

// Info is the part of a topology's plans that Weir reads. Those that Heron has not made yet are empty.
type Info struct {
	ID, Name string
	State    struct {
		// Status is Running, Paused, Killed or Unknown.
		Status    string
		Submitter string `json:"submission_user"`
	} `json:"execution_state"`
	Logical   struct{ Spouts, Bolts map[string]Stage } `json:"logical_plan"`
	Physical  Physical                                 `json:"physical_plan"`
	Packing   Packing                                  `json:"packing_plan"`
	Scheduler struct {
		Endpoint string `json:"http_endpoint"`
		Page     string `json:"job_page_link"`
	} `json:"scheduler_location"`
}

// Stage is a component's streams.
type Stage struct{ Inputs, Outputs []Stream }

// Stream has only a name if it is an output.
type Stream struct {
	Name      string `json:"stream_name"`
	Component string `json:"component_name"`
	Grouping  string
}

// Physical is where instances run. The generations agree on these fields, though not on the instances' own.
type Physical struct {
	// Spouts and Bolts hold each component's instances.
	Spouts, Bolts  map[string][]string
	StreamManagers map[string]StreamManager `json:"stmgrs"`
	Config         map[string]Setting
	Components     map[string]struct{ Config map[string]Setting }
}

// StreamManager stands for its container.
type StreamManager struct {
	Host      string
	Port, PID int
	Instances []string `json:"instance_ids"`
}

// Setting is a string, or else the JSON text of whatever the Tracker made of a Java object.
type Setting string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Setting) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		text = string(bytes.TrimSpace(data))
	}
	*s = Setting(text)
	return nil
}

// Packing is which instances each container should have. Trackers before 0.20 show none.
type Packing struct {
	ID         string
	Containers []ContainerPlan `json:"container_plans"`
}

// ContainerPlan is one container. The Tracker repeats the RAM of Scheduled in place of its disk.
type ContainerPlan struct {
	ID        int
	Instances []InstancePlan
	Required  Resources `json:"required_resources"`
	Scheduled Resources `json:"scheduled_resources"`
}

// InstancePlan is one instance.
type InstancePlan struct {
	Component string    `json:"component_name"`
	Task      int       `json:"task_id"`
	Index     int       `json:"component_index"`
	Resources Resources `json:"instance_resources"`
}

// Resources are cores and bytes.
type Resources struct {
	CPU       float64
	RAM, Disk int64
}
