package webui

import (
	"regexp"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/skep/skep/internal/sys/text"
)

// The timeline names a local activity by its type alone, though its event has a summary. So the summary is put beside
// the type's payload, and the codec joins the two for the eye. A history that is downloaded still replays.

const labelKey = "skep-label"

// LabelSteps prepares a history for that.
func LabelSteps(events *history.History) {
	for _, event := range events.GetEvents() {
		var label string
		data := event.GetMarkerRecordedEventAttributes().GetDetails()["data"].GetPayloads()
		_ = converter.GetDefaultDataConverter().FromPayload(event.GetUserMetadata().GetSummary(), &label)
		if label != "" && len(data) > 0 && data[0].GetMetadata() != nil {
			data[0].Metadata[labelKey] = []byte(strings.Trim(strings.ReplaceAll(label, "`<wbr>`", ""), "` "))
		}
	}
}

var activityType = regexp.MustCompile(`"ActivityType":"\w+"`)

func withLabel(payload *common.Payload) []byte {
	label := payload.GetMetadata()[labelKey]
	if label == nil {
		return payload.GetData()
	}
	return activityType.ReplaceAllFunc(payload.GetData(), func(field []byte) []byte {
		rest := text.JSON(" • "+string(label), "")
		return []byte(strings.TrimSuffix(string(field), `"`) + strings.TrimPrefix(rest, `"`))
	})
}
