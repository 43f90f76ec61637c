"""The questions that a server answers. docs/reference/python.md is the guide."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

import pyarrow as pa
from google.protobuf.message import Message

from fleetprof import _requests, _tables
from fleetprof._connection import Answer, Connection, File, Refusal, Tls
from fleetprof._errors import InvalidRequest, ServerWarning
from fleetprof._requests import When, Where
from fleetprof.v1.compare_pb2 import CompareRequest, CompareResponse
from fleetprof.v1.ingest_pb2 import PushRequest, PushStreamResponse
from fleetprof.v1.operators_pb2 import ListOperatorsRequest, ListOperatorsResponse
from fleetprof.v1.regressions_pb2 import ListRegressionsRequest, ListRegressionsResponse, Regression
from fleetprof.v1.report_pb2 import GetRunRequest, RunReport
from fleetprof.v1.run_pb2 import Context, Run
from fleetprof.v1.runs_pb2 import ListRunsRequest, ListRunsResponse
from fleetprof.v1.tables_pb2 import StreamTableRequest, TableBatch
from fleetprof.v1.trend_pb2 import GetTrendRequest, GetTrendResponse


def _warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, ServerWarning, stacklevel=3)


def _parse_push(data: bytes) -> PushStreamResponse:
    answer = PushStreamResponse.FromString(data)
    if answer.code:
        raise Refusal(answer.code, answer.error, answer.retry_delay_ms)
    return answer


def _parse_batch(data: bytes) -> TableBatch:
    batch = TableBatch.FromString(data)
    _warn(batch.warnings)
    return batch


class Client:
    """A fleetprof server. Safe to use from many threads; a failed call raises fleetprof.Error.

    What is left out comes from FLEETPROF_SERVER, FLEETPROF_TOKEN and the FLEETPROF_TLS variables.
    `timeout` is the seconds that a call may take. Tables of events and samples have their own.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | bool | None = None,
        timeout: float | None = 120,
    ) -> None:
        self._connection = Connection(server, token, tls)
        self.timeout = timeout

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def call(self, method: str, request: Message, answer: type[Answer]) -> Answer:
        """Any RPC that has one answer, such as "Query/ListDevices"."""
        return self._connection.call(method, request, answer.FromString, self.timeout)

    def push(
        self,
        payload: File | bytes = b"",
        labels: Mapping[str, str | int] | None = None,
        *,
        context: Context | None = None,
        run_id: str = "",
    ) -> Run:
        """Stores a profile or log, or only the metrics in `context`. It is safe to repeat."""
        path = None if isinstance(payload, bytes) else Path(payload)
        content = payload if isinstance(payload, bytes) else Path(payload).read_bytes()
        run = PushRequest(
            id=run_id,
            labels={name: str(value) for name, value in (labels or {}).items()},
            context=context,
            source_name=path.name.encode(errors="replace").decode() if path else "",
        )
        try:
            answer = self._connection.call(
                "Ingest/PushStream",
                lambda: _requests.pieces(run, content),
                _parse_push,
                self.timeout,
            )
        except InvalidRequest as error:
            raise InvalidRequest(f"{path or 'the run'}: {error}", error.code) from None
        _warn(answer.stored.warnings)
        return answer.stored.run

    def runs(
        self, where: Where = "", *, since: When = None, until: When = None, page_size: int = 1000
    ) -> Iterator[Run]:
        """Newest first. Each page is asked for when it is reached."""
        selection = _requests.selection(where, since, until)
        request = ListRunsRequest(selection=selection, page_size=page_size)
        while True:
            page = self.call("Query/ListRuns", request, ListRunsResponse)
            _warn(page.warnings)
            yield from page.runs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def show(self, run_id: str) -> RunReport:
        """One run's latencies, operators and metrics. A prefix of its id will do."""
        return self.call("Query/GetRun", GetRunRequest(id=run_id), RunReport)

    def compare(
        self,
        *,
        head: Where,
        base: Where = "",
        where: Where = "",
        since: When = None,
        until: When = None,
        policy: File | None = None,
        margin: float | None = None,
        base_branch: str = "",
        deterministic: bool = False,
        all_operators: bool = False,
    ) -> CompareResponse:
        """Whether `head` is worse than `base`, by default its nearest ancestor that has runs.

        `policy` defaults to fleetprof.toml here, and else to the server's. `margin` is a fraction.
        """
        request = CompareRequest(
            base=_requests.selector(base),
            head=_requests.selector(head),
            selection=_requests.selection(where, since, until),
            policy=_requests.policy(policy),
            margin=margin,
            base_branch=base_branch,
            deterministic=deterministic,
            all_operators=all_operators,
        )
        return self.call("Query/Compare", request, CompareResponse)

    def trend(
        self,
        where: Where = "",
        *,
        since: When = None,
        until: When = None,
        metric: str = "",
        operator: str = "",
        instruction: int | None = None,
        by: Literal["build", "time"] | None = None,
        limit: int = 200,
        policy: File | None = None,
        margin: float | None = None,
    ) -> GetTrendResponse:
        """A metric, or an operator's time, over the latest `limit` builds or intervals."""
        request = GetTrendRequest(
            selection=_requests.selection(where, since, until),
            metric=metric,
            operator_name=operator,
            instruction_id=instruction,
            axis=by and f"TREND_AXIS_{by.upper()}",
            limit=limit,
            policy=_requests.policy(policy),
            margin=margin,
        )
        return self.call("Query/GetTrend", request, GetTrendResponse)

    def regressions(self, where: Where = "", *, include_closed: bool = False) -> list[Regression]:
        """Those that are open or, with `include_closed`, also the fixed and the accepted."""
        request = ListRegressionsRequest(all=include_closed, selector=_requests.selector(where))
        return list(
            self.call("Query/ListRegressions", request, ListRegressionsResponse).regressions
        )

    def operators(
        self,
        where: Where = "",
        *,
        since: When = None,
        until: When = None,
        per: Literal["instruction", "type", "module", "backend"] = "instruction",
        by: Sequence[str] = (),
    ) -> pa.Table:
        """Self times, as `fleetprof ops` ranks them. `by` names labels to keep apart."""
        request = ListOperatorsRequest(
            selection=_requests.selection(where, since, until),
            per=f"PER_{per.upper()}",
            split_by=[by] if isinstance(by, str) else by,
        )
        answer = self.call("Query/ListOperators", request, ListOperatorsResponse)
        _warn(answer.warnings)
        return _tables.operator_table(answer, request.split_by)

    def samples(
        self,
        where: Where = "",
        *,
        since: When = None,
        until: When = None,
        timeout: float | None = None,
    ) -> pa.Table:
        """A row for each metric of each launch: what verdicts rest on."""
        return self.stream("samples", where, since=since, until=until, timeout=timeout).read_all()

    def events(
        self,
        where: Where = "",
        *,
        since: When = None,
        until: When = None,
        timeout: float | None = None,
    ) -> pa.Table:
        """A row for each event of each run."""
        return self.stream("events", where, since=since, until=until, timeout=timeout).read_all()

    def stream(
        self,
        table: Literal["events", "samples"],
        where: Where = "",
        *,
        since: When = None,
        until: When = None,
        timeout: float | None = None,
    ) -> pa.RecordBatchReader:
        """One of those tables in batches, of which only one need be in memory."""
        method = {"events": "Query/StreamEventTable", "samples": "Query/StreamSampleTable"}[table]
        request = StreamTableRequest(selection=_requests.selection(where, since, until))
        return _tables.reader(self._connection.stream(method, request, _parse_batch, timeout))
