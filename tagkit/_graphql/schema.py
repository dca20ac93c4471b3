"""The types. A field has the name of its method, attribute or column, in camel case."""

_ROW = """
  entity: String!  relation: String!  value: String!  edge: Boolean!
  "Null for what has always held." at: Instant
  until: Instant  seen: Instant!  wrote: Instant!  knowable: Instant!
  source: String!  evidence: String!  confidence: Float  by: String!  id: ID!
  "What tells an event from the others of its statement. Null for a state." occurrence: ID
  "The kept columns that have a value, by name." kept: Kept!
  "`entity`, to read on from." subject: Entity!
  "An edge's `value`, to read on from. Null for a property." target: Entity
"""
_HELD = f"{_ROW} validFrom: Instant  validTo: Instant  knownFrom: Instant!"
_WALK = "direction: WalkDirection, relations: [String!]"

SCHEMA = f"""
"ISO 8601 text. As an argument it may have any precision, or be a year or `now`."
scalar Instant
"An object of numbers, flags and text. Dates are ISO 8601 text."
scalar Kept

enum Direction {{ out in }}
enum WalkDirection {{ out in both }}
enum Algorithm {{ leiden louvain infomap label_propagation }}

enum Measure {{ degree pagerank betweenness closeness components }}

"The graph at one point or in one window: at the root, the moment at which the query began."
type Query {{
  asOf: Instant!
  "The first instant after the window that starts at `asOf`. Null at a point."
  until: Instant
  asKnown: Instant!
  "The same fields at another point. An instant that is left out stays as it is here."
  at(asOf: Instant, asKnown: Instant): Query
  "The same fields over a window. Without `end`, it is the period that `start` spells."
  during(start: Instant!, end: Instant, asKnown: Instant): Query
  "Any key, whether or not a row names it."
  entity(key: String!): Entity!
  facts(relations: [String!]): [Fact!]
  resolve(entity: String!, relation: String!, direction: Direction): Resolution
  conflicts: [Conflict!]
  "An entity's intervals over all of valid time, as known at this point."
  history(entity: String!, relation: String, direction: Direction): [Fact!]
  "The stored rows that are begun and knowable at this point, with nothing resolved."
  assertions(entity: String, relation: String, value: String): [Assertion!]
  "What differs between this point (`was`) and another (`now`)."
  diff(asOf: Instant, asKnown: Instant): [Change!]
  neighbors(seeds: [String!]!, hops: Int, {_WALK}): [Neighbor!]
  path(source: String!, target: String!, {_WALK}, weight: String): Path
  centrality(kind: Measure, {_WALK}, weight: String): [Central!]
  expand(roots: [String!]!, depth: Int!, {_WALK}, budget: Budget, decay: Decay): Expansion
  "An explicit `maxSize: null` is one pass."
  communities(
    relations: [String!], weight: String,
    algorithm: Algorithm, seed: Int, resolution: Float, maxSize: Int, maxDepth: Int, minSize: Int
  ): Communities
  search(text: String!, limit: Int): [Hit!]
  vocabulary: Vocabulary
}}

"The fields of `Query` for one key, at the point at which it was reached."
type Entity {{
  key: String!
  resolve(relation: String!, direction: Direction): Resolution
  history(relation: String, direction: Direction): [Fact!]
  assertions(relation: String, value: String): [Assertion!]
  "Itself at 0 hops, then the others."
  neighbors(hops: Int, {_WALK}): [Neighbor!]
}}

type Assertion {{ {_ROW} seq: Int!  hold: Boolean! }}
type Fact {{ {_HELD} }}
type Conflict {{ {_ROW} }}
type Hit {{ {_ROW} score: Float!  holds: Boolean! }}

type Resolution {{
  values: [String!]!  winner: Fact  held: [Fact!]!  conflicts: [Conflict!]!  contested: Boolean!
}}
type Change {{
  entity: String!  relation: String!  change: String!  was: String  now: String
  cause: String  endedBy: ID  subject: Entity!
}}

type Neighbor {{ entity: String!  hops: Int!  node: Entity! }}
type Central {{ entity: String!  score: Float  component: Int  node: Entity! }}
type Path {{ nodes: [String!]!  edges: [Fact!]!  confidence: Float  weight: Float  weakest: Fact }}

input Budget {{ maxFanoutPerNode: Int  maxTotalNodes: Int  maxRowsScanned: Int }}
input Decay {{ defaultWeight: Float  floor: Float  weights: [Weight!] }}
input Weight {{ relation: String!  weight: Float! }}
type Expansion {{
  nodes: [Reached!]!  edges: [Hop!]!  partial: Boolean!  warnings: [String!]!  stats: Stats!
}}
type Reached {{ entity: String!  depth: Int!  via: ID  score: Float!  node: Entity! }}
type Hop {{ {_HELD} depth: Int! }}
type Stats {{ rowsScanned: Int!  edgesValidated: Int!  nodesEmitted: Int!  prunedByFloor: Int! }}

type Communities {{
  members: [Member!]!  unassigned: [String!]!  levels: [Level!]!  modularity: Float
}}
type Member {{ entity: String!  community: Int!  node: Entity! }}
type Level {{ entity: String!  level: Int!  cluster: Int!  parent: Int  leaf: Boolean! }}

type Vocabulary {{ relations: [Usage!]!  declarations: [Declaration!]!  order: [String!]! }}
type Usage {{ relation: String!  assertions: Int!  edges: Int!  entities: Int! }}
type Declaration {{
  relation: String!  cardinality: String  domain: String  range: String  dtype: String
}}
"""
