package standin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
)

// command is carried out under the lock. Unless it returns a nil channel, the answer waits for that.
type command func(j *job, form url.Values) (<-chan error, error)

func (h *Heron) carryOut(r *http.Request, name string, run command) error {
	h.mu.Lock()
	var done <-chan error
	err := errors.New("the topology does not exist")
	if j := h.job(name); j != nil {
		done, err = run(j, r.PostForm)
	}
	h.mu.Unlock()
	if done == nil {
		return err
	}
	select {
	case err = <-done:
	case <-r.Context().Done():
	}
	return err
}

func (h *Heron) apiRoutes() http.Handler {
	mux := http.NewServeMux()
	for verb, run := range map[string]command{
		"update":     h.resize,
		"restart":    h.restart,
		"activate":   h.switchTo("activate"),
		"deactivate": h.switchTo("deactivate"),
	} {
		mux.HandleFunc(
			"POST /api/v1/topologies/"+Cluster+"/"+Role+"/"+Environ+"/{name}/"+verb,
			func(w http.ResponseWriter, r *http.Request) {
				switch err := h.carryOut(r, r.PathValue("name"), run); {
				case err != nil:
					reply(w, http.StatusInternalServerError, object{"message": err.Error()})
				case r.PostForm.Has("dry_run"):
					reply(w, http.StatusOK, object{"response": "a table"})
				default:
					reply(w, http.StatusOK, object{"message": "done"})
				}
			},
		)
	}
	mux.HandleFunc("GET /api/v1/version", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"version": "stand-in"})
	})
	return mux
}

func (h *Heron) switchTo(verb string) command {
	return func(j *job, _ url.Values) (<-chan error, error) {
		h.changes = append(h.changes, verb+" "+j.Name)
		return nil, j.setActive(h, verb == "activate")
	}
}

func (h *Heron) resize(j *job, form url.Values) (<-chan error, error) {
	pairs := form["component_parallelism"]
	containers := form.Get("RUNTIME_MANAGER_CONTAINER_NUMBER_KEY")
	if len(pairs) == 0 {
		// With only runtime_config, the real one does nothing too.
		containers = form.Get("container_number")
		if containers == "" {
			return nil, nil
		}
	}
	var targets []instrumentation.Target
	total := len(j.instances)
	for _, pair := range pairs {
		name, number, _ := strings.Cut(pair, ":")
		size, err := strconv.Atoi(number)
		c := j.Component(name)
		if c == nil || err != nil {
			return nil, fmt.Errorf("%q is no component and size", pair)
		}
		total += size - len(c.Executors)
		if size != len(c.Executors) {
			targets = append(targets, instrumentation.Target{
				Knob:    instrumentation.Executors,
				Subject: name,
				From:    float64(len(c.Executors)),
				To:      float64(size),
			})
		}
	}
	asked, _ := strconv.Atoi(containers)
	switch {
	case len(targets) == 0 && cmp.Or(asked, len(j.Workers)) == len(j.Workers):
		return nil, errors.New("nothing would change")
	case asked > total:
		return nil, errors.New("there would be more containers than instances")
	case form.Has("dry_run"):
		return nil, nil
	}
	workers := instrumentation.Target{
		Knob: instrumentation.Workers,
		From: float64(len(j.Workers)),
		To:   cmp.Or(float64(asked), math.Ceil(float64(total)/j.perContainer)),
	}
	return j.begin(h, "update", append(targets, workers), nil)
}

func (h *Heron) restart(j *job, form url.Values) (<-chan error, error) {
	container, _ := strconv.Atoi(form.Get("container_id"))
	if container < 1 || h.options.Kubernetes {
		return j.begin(h, "restart all of", j.sameSize(), nil)
	} else if container > len(j.Workers) {
		return nil, errors.New("there is no such container")
	}
	h.changes = append(h.changes, "restart "+j.Name)
	j.start(h, container)
	return nil, j.apply(h, instrumentation.Target{
		Knob: instrumentation.Restart, Subject: j.Workers[container-1].ID, To: 1,
	})
}

func (j *job) sameSize() []instrumentation.Target {
	return []instrumentation.Target{
		{Knob: instrumentation.Workers, From: float64(len(j.Workers)), To: float64(len(j.Workers))},
	}
}
