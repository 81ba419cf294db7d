"""The rules: order the messages, follow the chain, replay the book, count the trades."""

from dataclasses import replace
from itertools import accumulate, pairwise

from llm_qc_tests.proof.reference.book import Book, is_valid, number
from llm_qc_tests.proof.reference.judgement import QUARANTINE, REPAIR, Judgement
from llm_qc_tests.proof.reference.wire import SECOND, Trade


def judge(capture, observe=lambda message, book: None):
    """`observe` is shown the book after each message that leaves it proven."""
    is_binance = capture.venue.startswith("binance")
    times = [m.time for m in capture.depth if not (is_binance and m.is_snapshot)]
    result = Judgement(span=(min(times), max(times)) if times else (0, 0))
    replay = Replay(capture, result, observe)
    if is_binance:
        _follow_binance(capture, replay)
    else:
        _follow_in_band(capture, replay)
    _judge_trades(capture, result)
    for ticker in capture.tickers:
        if None in (number(ticker.bid), number(ticker.ask)):  # Zero quotes an empty side.
            result.add(QUARANTINE, "invalid ticker", ticker.time, is_vague=True)
    for before, after in capture.unreadable:
        # At either end of a file, the line is taken to lie within a second of its neighbour.
        before, after = before or (after and after - SECOND), after or (before and before + SECOND)
        result.add(REPAIR, "unreadable line", before, after, is_vague=True)
    return result


def _by_value(message):
    """So that 0 and 0.00 are one content."""
    if isinstance(message, Trade):
        return replace(message, price=number(message.price), size=number(message.size))
    bids, asks = ([tuple(map(number, level)) for level in s] for s in (message.bids, message.asks))
    return replace(message, bids=bids, asks=asks)


def _in_order(messages, result, identity, rank):
    """Without repeats and in order of rank, and the identities that had two contents."""
    kept, disputed, furthest = {}, set(), None
    for message in messages:
        if earlier := kept.get(identity(message)):
            if _by_value(earlier) != _by_value(message):
                disputed.add(earlier)
                result.add(QUARANTINE, "one id, two contents", earlier.time, message.time)
            continue
        kept[identity(message)] = message
        if furthest and rank(message) < rank(furthest):
            result.add(REPAIR, "out of order", message.time, furthest.time, is_vague=True)
        else:
            furthest = message
    return sorted(kept.values(), key=rank), disputed


class Replay:
    """The book while it is proven. Any fault ends that, until the next snapshot."""

    def __init__(self, capture, result, observe):
        self.venue, self.result, self.observe = capture.venue, result, observe
        self.book = None
        self.disputed = set()
        self.tickers = {}
        for ticker in capture.tickers:
            self.tickers.setdefault(ticker.id, []).append((number(ticker.bid), number(ticker.ask)))

    def fail(self, what, *times, ids=None, is_vague=False):
        self.result.add(
            QUARANTINE, what, *times, ids=ids and ("update_id", *ids), is_vague=is_vague
        )
        self.book = None

    def contradicts(self, snapshot):
        """Its sizes prove nothing, because COIN-M snapshots understate them."""
        return self.book and is_valid(snapshot) and self.book.contradicts(*Book(snapshot).best())

    def reset(self, snapshot, time):
        if not is_valid(snapshot):
            return self.fail("invalid value", time)
        was_proven, self.book = self.book is not None, Book(snapshot)
        if not was_proven:
            self.result.proven.append([time, time])
        return self._inspect(snapshot, time, time)

    def apply(self, update, before):
        if not is_valid(update):
            self.fail("invalid value", update.time)
        elif update in self.disputed:
            self.book = None
        elif self.book:
            self.book.apply(update)
            self._inspect(update, update.time, before.time if before else update.time)

    def _inspect(self, message, time, time_before):
        tickers = [] if message.is_snapshot else self.tickers.get(message.last, [])
        if message.checksum is not None and message.checksum != self.book.checksum(self.venue):
            # What went wrong may be a message lost since the last good checksum.
            self.fail("checksum mismatch", time_before, time)
        elif self.book.is_crossed():
            self.fail("crossed book", time)
        elif any(self.book.contradicts(*quote) for quote in tickers):
            self.fail("ticker disagrees", time)
        else:
            self.result.proven[-1][1] = max(time, self.result.proven[-1][1])
            self.observe(message, self.book)


def _lost_between(last_id, update):
    """The ids lost after `last_id` and before this update, if there are any."""
    until = update.first - 1 if update.previous is None else update.previous
    return (last_id + 1, until) if until > last_id else None


def _follow_binance(capture, replay):
    updates, replay.disputed = _in_order(
        [message for message in capture.depth if not message.is_snapshot],
        replay.result,
        identity=lambda update: (update.first, update.last),
        rank=lambda update: update.last,
    )
    waiting = sorted((m for m in capture.depth if m.is_snapshot), key=lambda m: m.last)
    # Spot drops an update that ends on the snapshot's id; futures keep it.
    stale_up_to = 0 if capture.venue == "binance-spot" else -1
    for before, update in pairwise([None, *updates]):
        time_before = before and before.time
        if before and (lost := _lost_between(before.last, update)):
            replay.fail("gap", time_before, update.time, ids=lost)
        elif before and update.previous not in (None, before.last):
            replay.fail("broken chain", time_before, update.time)
        while waiting and update.last > waiting[0].last + stale_up_to:
            snapshot = waiting.pop(0)
            if lost := _lost_between(snapshot.last, update):
                # Ids lost before a newer snapshot may belong to a partition that holds no update.
                is_vague = bool(waiting) and update.last > waiting[0].last
                times = time_before or snapshot.time, update.time
                replay.fail("no bridge", *times, ids=lost, is_vague=is_vague)
            elif not before or snapshot.last != before.last:
                replay.reset(snapshot, update.time)
            else:  # It is the book that the update before left, so it holds from then.
                if replay.contradicts(snapshot):
                    replay.fail("two books at one id", time_before, update.time)
                replay.reset(snapshot, time_before if is_valid(snapshot) else update.time)
        replay.apply(update, before)


def _follow_in_band(capture, replay):
    if any(message.last is not None for message in capture.depth):
        # Ids may start again, so they identify and order a message only together with its time.
        messages, replay.disputed = _in_order(
            capture.depth,
            replay.result,
            identity=lambda m: (m.time, m.last, m.previous, m.is_snapshot),
            rank=lambda m: m.time,
        )
    else:
        # With no ids the file's order is the order, and no message is older than the one before.
        distinct = list(dict.fromkeys(capture.depth))
        times = accumulate((message.time for message in distinct), max)
        messages = [replace(m, time=time) for m, time in zip(distinct, times, strict=True)]
    for before, message in pairwise([None, *messages]):
        if before:
            _check_link(before, message, replay)
        if message.is_snapshot:
            replay.reset(message, message.time)
        else:
            replay.apply(message, before)


def _check_link(before, message, replay):
    times = before.time, message.time
    if message.last is None:
        is_comparable = message.is_snapshot and replay.book
        if is_comparable and not (
            is_valid(message) and Book(message).levels() == replay.book.levels()
        ):
            replay.fail("the snapshot shows missed updates", *times)
    elif replay.venue == "okx":
        if (message.last if message.is_snapshot else message.previous) != before.last:
            replay.fail("gap", *times)
    elif message.is_snapshot and message.last == 1 != before.last:
        replay.book = None  # Bybit restarted: no fault, but no chain crosses a restart.
    elif message.is_snapshot:
        # Bybit numbers a snapshot like the update before it, or next after it.
        if message.last not in (before.last, before.last + 1):
            replay.fail("gap", *times, ids=(before.last + 1, message.last))
    elif message.last != before.last + 1:
        replay.fail("gap", *times, ids=_lost_between(before.last, message))


def _judge_trades(capture, result):
    trades = capture.trades
    if all(isinstance(trade.id, int) for trade in trades):
        trades, _ = _in_order(trades, result, lambda trade: trade.id, lambda trade: trade.id)
        for before, trade in pairwise(trades):
            if trade.id > before.id + 1:
                lost = "trade_id", before.id + 1, trade.id - 1
                result.add(REPAIR, "trade ids missing", before.time, trade.time, ids=lost)
    elif all(trade.id for trade in trades):
        trades, _ = _in_order(trades, result, lambda trade: trade.id, lambda trade: trade.time)
    else:
        trades, _ = _in_order(trades, result, lambda trade: trade, lambda trade: trade.time)
    is_futures = capture.venue in ("binance-usdm", "binance-coinm")
    for trade in trades:
        price, size = number(trade.price), number(trade.size)
        if is_futures and (trade.is_off_book or price == size == 0):
            continue
        if not price or size is None:
            result.add(QUARANTINE, "invalid trade", trade.time)
        elif not size:
            result.add(REPAIR, "trade of zero size", trade.time)
