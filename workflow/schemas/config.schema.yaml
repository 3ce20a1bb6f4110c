$schema: https://json-schema.org/draft/2020-12/schema
description: A buffetlab study. docs/study.md explains each key.
type: object
additionalProperties: false
properties:
  name: {$ref: "#/$defs/name"}
  seed: {$ref: "#/$defs/seed"}
  outdir: {type: [string, integer]}
  shard_size: {type: integer, minimum: 1}
  replicate_factor: {$ref: "#/$defs/positive"}
  least_replicates: {type: integer, minimum: 10, maximum: 10000000}
  tolerances:
    type: object
    additionalProperties: false
    properties:
      ks: {$ref: "#/$defs/positive"}
      variance: {$ref: "#/$defs/positive"}
      mean: {$ref: "#/$defs/positive"}
      coverage: {$ref: "#/$defs/positive"}
      relative: {$ref: "#/$defs/positive"}
      exceptions: {$ref: "#/$defs/positive"}
      cell_ks: {$ref: "#/$defs/positive"}
      cell_variance: {$ref: "#/$defs/positive"}
      effect: {$ref: "#/$defs/positive"}
      exact_variance: {$ref: "#/$defs/positive"}
      calibration: {$ref: "#/$defs/positive"}
  scenarios:
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [simulate, claims, replicates]
      properties:
        about: {type: string}
        shard_size: {type: integer, minimum: 1}
        required_n: {type: boolean}
        simulate: {enum: [dishes, paths, fits, sticks, partitions]}
        claims: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
        replicates: {type: integer, minimum: 10, maximum: 10000000}
        seed: {$ref: "#/$defs/seed"}
        alpha: {type: number}
        beta: {type: number}
        c: {type: number}
        weights: {$ref: "#/$defs/weights"}
        horizon: {$ref: "#/$defs/horizon"}
        prior: {$ref: "#/$defs/prior"}
        n: {type: array, minItems: 1, items: {type: integer, minimum: 1, maximum: 1.0e+300}}
        grid:
          type: object
          additionalProperties: false
          properties:
            alpha: {$ref: "#/$defs/choices", items: {type: number}}
            beta: {$ref: "#/$defs/choices", items: {type: number}}
            c: {$ref: "#/$defs/choices", items: {type: number}}
            weights: {$ref: "#/$defs/choices", items: {$ref: "#/$defs/weights"}}
            horizon: {$ref: "#/$defs/choices", items: {$ref: "#/$defs/horizon"}}
            prior: {$ref: "#/$defs/choices", items: {$ref: "#/$defs/prior"}}
  fits:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [file]
      properties:
        file: {type: string}
        layout: {enum: [long, wide]}
        transpose: {type: boolean}
        units: {type: string}
        weight: {type: string}
        order: {type: string}
        group: {type: string}
        forecast: {type: integer, minimum: 1}

$defs:
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]*$"}
  seed: {type: integer, minimum: 0}
  positive: {type: number, exclusiveMinimum: 0}
  horizon: {type: number, minimum: 50}
  choices: {type: array, minItems: 1, uniqueItems: true}
  numbers: {type: array, minItems: 1, items: {type: number}}
  pair: {$ref: "#/$defs/numbers", minItems: 2, maxItems: 2}
  weights:
    type: [number, object]
    minProperties: 1
    maxProperties: 1
    additionalProperties: false
    properties:
      uniform: {$ref: "#/$defs/pair", description: "low, high"}
      equally-likely: {$ref: "#/$defs/numbers"}
      gamma: {$ref: "#/$defs/numbers", minItems: 3, maxItems: 3, description: "shift, shape, scale"}
      pareto: {$ref: "#/$defs/pair", description: "least value, tail index"}
      given: {$ref: "#/$defs/plain-weights", description: one draw from this law serves every replicate}
      drifting:
        type: object
        additionalProperties: false
        required: [base, amplitude, decay]
        properties:
          base: {$ref: "#/$defs/plain-weights"}
          amplitude: {type: number}
          decay: {type: number}
  plain-weights: {$ref: "#/$defs/weights", not: {type: object, required: [given]}}
  prior:
    type: [string, object]
    pattern: "^stable$"
    minProperties: 1
    maxProperties: 1
    additionalProperties: false
    properties:
      pitman-yor: {type: number, description: theta}
      inverse-gaussian: {type: number, description: b}
      doubly-tilted: {$ref: "#/$defs/pair", description: "theta, b"}
      fixed-mass: {type: number}
      tabulated:
        description: h is linear in log t between these points, and level beyond them
        type: object
        additionalProperties: false
        required: [t, h]
        properties:
          t: {$ref: "#/$defs/numbers", items: {$ref: "#/$defs/positive"}}
          h: {$ref: "#/$defs/numbers"}
