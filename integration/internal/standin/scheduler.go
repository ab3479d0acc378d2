package standin

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// fields are a protobuf message's, by their numbers. A number is kept as it was encoded.
type fields map[protowire.Number][][]byte

func parse(data []byte) fields {
	all := fields{}
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			return nil
		}
		value := data[protowire.SizeTag(number):n]
		data = data[n:]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		all[number] = append(all[number], value)
	}
	return all
}

func (f fields) only(number protowire.Number) []byte { return slices.Concat(f[number]...) }

func (f fields) whole(number protowire.Number) int {
	value, _ := protowire.ConsumeVarint(f.only(number))
	return int(value)
}

// places returns each task's container, unless a container's memory does not add up.
func places(plan fields) map[int]int {
	all := map[int]int{}
	for _, data := range plan[2] {
		container := parse(data)
		if parse(container.only(3)).whole(2) != (len(container[2])+1)*gibibyte {
			return nil
		}
		for _, instance := range container[2] {
			all[parse(instance).whole(2)] = container.whole(1)
		}
	}
	return all
}

func (h *Heron) schedulerRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /update", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, name := parse(body), ""
		present, proposed := parse(request.only(1)), places(parse(request.only(2)))
		h.mu.Lock()
		if i := slices.IndexFunc(h.jobs, func(j *job) bool { return j.id == string(present.only(1)) }); i >= 0 {
			name = h.jobs[i].Name
		}
		h.mu.Unlock()
		err := h.carryOut(r, name, func(j *job, _ url.Values) (<-chan error, error) {
			claimed := places(present)
			if len(proposed) != len(j.instances) ||
				slices.ContainsFunc(j.instances, func(i *instance) bool { return claimed[i.task] != i.container }) {
				return nil, errors.New("the present plan is not the stored one")
			}
			return j.begin(h, "repack", j.sameSize(), proposed)
		})
		// A status within a response: 1 is OK, and 2 is not.
		_, _ = w.Write([]byte{1<<3 | 2, 2, 1 << 3, map[bool]byte{true: 1, false: 2}[err == nil]})
	})
	return mux
}
