"""A seeded, synthetic market, as any venue would send it and any collector would save it.

    from llm_qc.synthetic import generate

    market = generate("binance-usdm", seed=1, seconds=180)    # healthy, from START (12:00 UTC)
    market.write(folder)                                      # -> the paths written
    market.lose_updates(at=70).snapshot(at=80).write(other, "cryptofeed", compress="zstd")

`generate(feed, **shape)` takes one of FEEDS and any field of `Shape` (seed, start, seconds, symbol,
coin, rates, depth, drift, ...). One shape is one market, whichever feed spells it.

A `Market` never changes. Each of its methods plants one fault, or one harmless oddity, `at` so many
seconds from the start, and returns a new market; its docstring gives the right decision.
`.messages` is what was recorded, `.updates` and `.trades` select from it, `.update_at(at)` is the
update that a method would touch, and `.book(at)` is the true book.

`write(markets, folder, container, compress=None, log=False)` saves several markets together.
`containers_for(feed)` lists the containers that hold a feed's depth; `binance-archive` holds trades
alone. `cut_short(path)` cuts a written file off.

Healthy output is as awkward as real data: the collector's clock runs 1.27 s behind, streams
overtake each other, trades print outside the last quote, the book crosses part-way through an
update, absent levels are deleted, the one snapshot arrives early or late, and on COIN-M it
understates a size.
"""

from llm_qc.synthetic.containers import containers_for, cut_short, write
from llm_qc.synthetic.feeds import FEEDS
from llm_qc.synthetic.market import Market, generate
from llm_qc.synthetic.messages import Disconnect, Message, Snapshot, Text, Ticker, Trade, Update
from llm_qc.synthetic.simulation import BTC, MEME, START, Coin, Shape

__all__ = [
    "BTC",
    "FEEDS",
    "MEME",
    "START",
    "Coin",
    "Disconnect",
    "Market",
    "Message",
    "Shape",
    "Snapshot",
    "Text",
    "Ticker",
    "Trade",
    "Update",
    "containers_for",
    "cut_short",
    "generate",
    "write",
]
