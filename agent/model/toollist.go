package model

import (
	"bytes"
	"encoding/json"
	"slices"
)

// toolList is a request's tools as one format writes them.
type toolList struct {
	format format
	tools  []ToolSpec
	json   []byte
}

// encodeTools keeps the latest list: it is most of a short request, and the same for every turn of every row.
func (r *Registry) encodeTools(f format, tools []ToolSpec) ([]byte, error) {
	same := func(a, b ToolSpec) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Parameters, b.Parameters)
	}
	if latest := r.latestTools.Load(); latest != nil && latest.format == f && slices.EqualFunc(latest.tools, tools, same) {
		return latest.json, nil
	}
	described := make([]object, len(tools))
	for i, tool := range tools {
		described[i] = f.tool(tool)
	}
	encoded, err := json.Marshal(described)
	if err == nil {
		r.latestTools.Store(&toolList{f, slices.Clone(tools), encoded})
	}
	return encoded, err
}

// describe returns the fields that all formats share. They differ in the name of the schema's.
func (t ToolSpec) describe(schemaField string) object {
	schema := t.Parameters
	if len(schema) == 0 {
		schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return object{"name": t.Name, "description": t.Description, schemaField: schema}
}
