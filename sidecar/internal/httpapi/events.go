package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
)

// keepAlive is the time between comments on a quiet stream, by which each end notices that the other is gone.
const keepAlive = 15 * time.Second

func streamEvents(c *call, w http.ResponseWriter, r *http.Request) {
	events, stop := c.server.process.Events.Hub.Listen(c.tenant)
	if events == nil {
		reply(w, nil, httpserver.Refusal(http.StatusTooManyRequests, "too many event streams are open"))
		return
	}
	defer stop()
	w.Header().Set("Content-Type", "text/event-stream")
	response := http.NewResponseController(w)
	flush := func() error {
		return errors.Join(response.SetWriteDeadline(time.Now().Add(2*keepAlive)), response.Flush())
	}
	_, hadToken := c.server.tokens.Load().identify(r)
	tick := time.Tick(keepAlive)
	for flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case <-tick:
			fmt.Fprint(w, ":\n\n")
		case e, open := <-events:
			// A reload may have withdrawn the token, or begun to ask for one.
			tokens := c.server.tokens.Load()
			_, known := tokens.identify(r)
			if !open || !known && (hadToken || tokens.readsNeedToken) {
				return
			}
			if data, err := json.Marshal(e); err == nil && c.sees(e.Topology) {
				fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Kind, data)
			}
		}
	}
}
