"""The real captures, and which venue each is from."""

REAL = {
    "hftbacktest/spot/*": "binance-spot",
    "hftbacktest/usdm/*": "binance-usdm",
    "hftbacktest/coinm/*": "binance-coinm",
    "cryptofeed/BINANCE.*": "binance-spot",
    "cryptofeed/BINANCE_FUTURES.*": "binance-usdm",
    "cryptofeed/BINANCE_DELIVERY.*": "binance-coinm",
    "cryptofeed/OKX.*": "okx",
    "cryptofeed/KRAKEN.*": "kraken",
    "layouts/xrpusdt-ob500.data.zip": "bybit",
}


def real_files(real_data, pattern):
    paths = sorted((real_data / "captures").glob(pattern))
    assert paths, pattern
    return paths
