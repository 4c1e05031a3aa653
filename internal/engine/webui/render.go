package webui

import (
	"bytes"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/route"
)

// ownStyle wraps code. Otherwise the end of a long command would be out of sight, beside the line that approves it.
const ownStyle = `
pre { white-space: pre-wrap; overflow-wrap: anywhere; }
body:not(.compact) main { white-space: normal; }
body:not(.compact) :is(p, pre) { margin-bottom: 0.6rem; }
body:not(.compact) p { white-space: pre-line; }
body:not(.compact) code { white-space: pre-wrap; }
</style>`

// renderer is the UI's own route for Markdown, with skep's style after its own.
func renderer() http.HandlerFunc {
	routes := echo.New()
	route.SetRenderRoute(routes, "/")
	return func(w http.ResponseWriter, r *http.Request) {
		page := &heldResponse{ResponseWriter: w}
		routes.ServeHTTP(page, r)
		_, _ = w.Write(bytes.Replace(page.body.Bytes(), []byte("</style>"), []byte(ownStyle), 1))
	}
}

type heldResponse struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (h *heldResponse) Write(data []byte) (int, error) { return h.body.Write(data) }
