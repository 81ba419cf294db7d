# The demo's project: `make demo`, then `make ui`. For your own data, see docs/dagster.md.
load_from:
  - python_module:
      module_name: llm_qc.defs.demo
      attribute: defs
      location_name: llm_qc
