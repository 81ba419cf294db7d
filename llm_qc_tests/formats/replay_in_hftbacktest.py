"""Run by an interpreter that has hftbacktest: its best bid and ask at the given receive times."""

import sys

import numpy as np
from hftbacktest import BacktestAsset, HashMapMarketDepthBacktest
from hftbacktest.data import validate_event_order

events, snapshot, times, tick, lot, result = sys.argv[1:]
validate_event_order(np.load(events)["data"])
asset = BacktestAsset().data([events]).initial_snapshot(snapshot)
backtest = HashMapMarketDepthBacktest([asset.tick_size(float(tick)).lot_size(float(lot))])
backtest.elapse(0)
tops = []
for time in np.load(times).tolist():
    backtest.elapse(time - backtest.current_timestamp)
    depth = backtest.depth(0)
    bid, ask = depth.best_bid_tick, depth.best_ask_tick
    tops.append((bid, ask, depth.bid_qty_at_tick(bid), depth.ask_qty_at_tick(ask)))
np.save(result, np.array(tops))
