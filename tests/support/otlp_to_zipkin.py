"""Reads an OTLP request with OpenTelemetry's own schema, and prints its spans as Zipkin's JSON.

An unknown field or a value of the wrong type is an error.
"""

import base64
import json
import sys

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status


def with_base64_ids(fields):
    """OTLP differs from protobuf's usual JSON in writing ids as hexadecimal."""
    for name in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
    return fields


def tags(attributes):
    return {each.key: str(getattr(each.value, each.value.WhichOneof("value"))) for each in attributes}


def zipkin(span, resource):
    assert len(span.trace_id) == 16 and len(span.span_id) == 8
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "name": span.name,
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": (span.end_time_unix_nano - span.start_time_unix_nano) // 1000,
        "localEndpoint": {"serviceName": resource["service.name"]},
        "tags": tags(span.attributes) | ({"error": "true"} if span.status.code == Status.STATUS_CODE_ERROR else {}),
        **({"parentId": span.parent_span_id.hex()} if span.parent_span_id else {}),
        **({"kind": "CLIENT"} if span.kind == Span.SPAN_KIND_CLIENT else {}),
    }


request = ParseDict(json.load(sys.stdin, object_hook=with_base64_ids), ExportTraceServiceRequest())
spans = [
    zipkin(span, tags(source.resource.attributes))
    for source in request.resource_spans
    for scope in source.scope_spans
    for span in scope.spans
]
json.dump(spans, sys.stdout)
