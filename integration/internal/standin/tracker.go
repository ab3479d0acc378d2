package standin

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// gibibyte is each instance's memory and disk, and each container's padding.
const gibibyte = 1 << 30

func (h *Heron) trackerRoutes() http.Handler {
	mux := http.NewServeMux()
	route := func(path string, ofTopology bool, answer func(*job, url.Values) any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			h.mu.Lock()
			defer h.mu.Unlock()
			j := h.job(r.Form.Get("topology"))
			switch missing := ofTopology &&
				(j == nil || r.Form.Get("cluster") != Cluster || r.Form.Get("environ") != Environ); {
			case missing && h.options.Older:
				reply(w, http.StatusNotFound, object{"status": "failure", "message": "no such topology"})
			case missing:
				reply(w, http.StatusInternalServerError, "request failed: no such topology")
			case h.options.Older:
				reply(w, http.StatusOK, object{"status": "success", "message": "", "result": answer(j, r.Form)})
			default:
				reply(w, http.StatusOK, answer(j, r.Form))
			}
		})
	}
	route("/topologies", false, func(*job, url.Values) any {
		var names []string
		for _, j := range h.jobs {
			names = append(names, j.Name)
		}
		return object{Cluster: object{Role: object{Environ: names}}}
	})
	route("/topologies/info", true, func(j *job, _ url.Values) any { return h.info(j) })
	route("/topologies/metricstimeline", true, h.timeline)
	return mux
}

func (h *Heron) timeline(j *job, query url.Values) any {
	from, _ := strconv.ParseInt(query.Get("starttime"), 10, 64)
	all := map[string]object{}
	for of := range j.history.series {
		if of.component == query.Get("component") && slices.Contains(query["metricname"], of.metric) &&
			j.update == nil {
			if all[of.metric] == nil {
				all[of.metric] = object{}
			}
			all[of.metric][of.instance] = j.history.timeline(of, time.Unix(from, 0), h.now)
		}
	}
	return object{"component": query.Get("component"), "timeline": all}
}

func (h *Heron) info(j *job) object {
	scheduler := object{"http_endpoint": strings.TrimPrefix(h.Scheduler.URL, "http://"), "job_page_link": ""}
	if h.options.Kubernetes {
		scheduler = object{
			"http_endpoint": "scheduler_as_lib_no_endpoint",
			"job_page_link": "http://localhost/services/kubernetes-dashboard/",
		}
	}
	state := object{"status": "Unknown", "submission_user": Role}
	info := object{
		"id":                 j.id,
		"name":               j.Name,
		"execution_state":    state,
		"scheduler_location": scheduler,
		"packing_plan":       j.packing(),
	}
	if j.update == nil {
		state["status"] = map[bool]string{false: "Running", true: "Paused"}[j.Phase == instrumentation.Inactive]
		info["logical_plan"], info["physical_plan"] = j.logical(), j.physical(h.options)
	}
	return info
}

func (j *job) logical() object {
	plan := map[instrumentation.Role]object{instrumentation.Spout: {}, instrumentation.Bolt: {}}
	for _, c := range j.Components {
		var inputs []object
		for _, e := range j.Edges {
			if e.To == c.Name {
				inputs = append(inputs, object{
					"stream_name":    e.Stream,
					"component_name": e.From,
					"grouping":       strings.ToUpper(string(e.Grouping)),
				})
			}
		}
		plan[c.Role][c.Name] = object{"inputs": inputs, "outputs": []object{{"stream_name": "default"}}}
	}
	return object{"spouts": plan[instrumentation.Spout], "bolts": plan[instrumentation.Bolt]}
}

func (j *job) physical(o Options) object {
	byRole := map[instrumentation.Role]map[string][]string{instrumentation.Spout: {}, instrumentation.Bolt: {}}
	inContainer := map[int][]string{}
	streamManagers := object{}
	for _, i := range j.instances {
		stages := byRole[j.Component(i.component).Role]
		stages[i.component] = append(stages[i.component], i.id())
		inContainer[i.container] = append(inContainer[i.container], i.id())
	}
	for container, ids := range inContainer {
		streamManagers[fmt.Sprint("stmgr-", container)] = object{
			"host":         "localhost",
			"port":         6000 + container,
			"pid":          j.managers[container],
			"instance_ids": ids,
		}
	}
	config := object{
		"topology.reliability.mode":  "ATLEAST_ONCE",
		"topology.max.spout.pending": strconv.Itoa(j.maxPending),
	}
	config["topology.stmgrs"] = strconv.Itoa(j.containers)
	maps.Copy(config, o.Config)
	components := object{}
	for name, instances := range j.submitted {
		components[name] = object{"config": object{"topology.component.parallelism": strconv.Itoa(instances)}}
	}
	return object{
		"spouts": byRole[instrumentation.Spout], "bolts": byRole[instrumentation.Bolt], "stmgrs": streamManagers,
		"config": config, "components": components,
	}
}

func (j *job) packing() object {
	resources := func(n int) object { return object{"cpu": n, "ram": n * gibibyte, "disk": n * gibibyte} }
	instances := map[int][]object{}
	for _, i := range j.instances {
		instances[i.container] = append(instances[i.container], object{
			"component_name":     i.component,
			"task_id":            i.task,
			"component_index":    i.index,
			"instance_resources": resources(1),
		})
	}
	var containers []object
	for _, id := range slices.Sorted(maps.Keys(instances)) {
		containers = append(containers, object{
			"id":                  id,
			"instances":           instances[id],
			"required_resources":  resources(len(instances[id]) + 1),
			"scheduled_resources": resources(0),
		})
	}
	return object{"id": j.id, "container_plans": containers}
}
