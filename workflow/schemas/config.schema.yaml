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
  strict: {type: boolean}
  tolerances: {type: object}
  figures:
    type: object
    additionalProperties: false
    properties:
      width: {type: number, minimum: 2, maximum: 20, description: inches}
      font_size: {type: number, minimum: 4, maximum: 24, description: points}
      formats: {type: array, minItems: 1, uniqueItems: true, items: {enum: [pdf, png, svg, eps]}}
      dpi: {type: integer, minimum: 50, maximum: 1200}
  scenarios:
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      description: Any other key is a parameter of the process, which checks its own.
      type: object
      required: [simulate, claims, n]
      properties:
        about: {type: string}
        shard_size: {type: integer, minimum: 1}
        required_n: {type: boolean}
        simulate: {type: string}
        claims: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
        replicates:
          description: A number, auto, or the least and the most. The engine checks the last two.
          type: [integer, string, array]
          minimum: 10
          maximum: 10000000
        seed: {$ref: "#/$defs/seed"}
        n: {type: array, minItems: 1, items: {type: integer, minimum: 1, maximum: 1.0e+300}}
        parameters: {type: object}
        grid: {type: object, additionalProperties: {type: array, minItems: 1, uniqueItems: true}}
  open:
    description: For each scenario, the claims that are known to stay open, each with the reason.
    type: object
    additionalProperties: {type: object, additionalProperties: {type: string, minLength: 1}}
  tags:
    description: For each tag, scenarios by name, each with the part of its grid that has the tag.
    type: object
    additionalProperties:
      type: object
      additionalProperties: {type: object, additionalProperties: {type: array, minItems: 1}}
  fits:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [file]
      properties:
        file: {type: string}
        layout: {enum: [long, wide, baskets]}
        transpose: {type: boolean}
        units: {type: string}
        weight: {type: string}
        order: {type: string}
        group: {type: string}
        pool: {type: string}
        forecast: {type: integer, minimum: 1}
        core: {type: boolean}
        robust: {type: boolean}

$defs:
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]*$"}
  seed: {type: integer, minimum: 0}
  positive: {type: number, exclusiveMinimum: 0}
