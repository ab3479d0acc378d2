// The part of Nimbus's protocol that Weir speaks. Only method names, field ids and
// types travel on the wire, so every other name is Weir's own.
//
// Nothing is required, and Storm's unions are structs of optional fields, so that a
// reply from an older or newer Storm still decodes.

namespace go wire

exception Gone { 1: string message }
exception Denied { 1: string message }
exception Rejected { 1: string message }
exception NoSuchBlob { 1: string message }
exception Taken { 1: string message }

struct Member {
  1: string host
  2: i32 port
  4: bool leader
  5: string version
  6: optional i32 tls_port
}

struct Node {
  1: string host
  3: i32 slots
  4: i32 used_slots
  5: string id
  7: optional map<string, double> resources
  8: optional double reserved_memory
  9: optional double reserved_cpu
  12: optional bool blacklisted
}

struct Listing {
  1: string id
  2: string name
  3: i32 tasks
  4: i32 executors
  5: i32 workers
  6: i32 uptime
  7: string status
  513: optional string scheduler_status
}

struct Overview {
  1: list<Node> nodes
  3: list<Listing> topologies
  4: list<Member> members
}

struct Source {
  1: string component
  2: string stream
}

// In all statistics the outer key is the window.
struct BoltCounts {
  1: map<string, map<Source, i64>> acked
  2: map<string, map<Source, i64>> failed
  3: map<string, map<Source, double>> process_millis
  4: map<string, map<Source, i64>> executed
  5: map<string, map<Source, double>> execute_millis
}

struct SpoutCounts {
  1: map<string, map<string, i64>> acked
  2: map<string, map<string, i64>> failed
  3: map<string, map<string, double>> complete_millis
}

struct RoleCounts {
  1: optional BoltCounts bolt
  2: optional SpoutCounts spout
}

struct Counts {
  1: map<string, map<string, i64>> emitted
  2: map<string, map<string, i64>> transferred
  3: optional RoleCounts role
  4: double rate
}

struct TaskRange {
  1: i32 first
  2: i32 last
}

struct Thread {
  1: optional TaskRange tasks
  2: string component
  3: string host
  4: i32 port
  5: i32 uptime
  7: optional Counts counts
}

struct Failure {
  1: string trace
  2: i32 time
  3: optional string host
  4: optional i32 port
}

struct Running {
  1: string id
  2: string name
  3: i32 uptime
  4: list<Thread> threads
  5: string status
  6: map<string, list<Failure>> failures // by component
  513: optional string scheduler_status
}

struct Detail {
  1: optional i32 errors // 0 all, 1 none, 2 the latest
}

struct Mark {}

struct Constructor {
  1: string class_name
}

struct Subprocess {
  1: string command
  2: string script
}

struct Program {
  1: optional binary serialized
  2: optional Subprocess subprocess
  3: optional Constructor constructed
}

struct Routing {
  1: optional list<string> keys
  2: optional Mark shuffled
  3: optional Mark broadcast
  4: optional Mark indifferent
  5: optional Mark addressed
  6: optional Constructor custom_constructed
  7: optional binary custom_serialized
  8: optional Mark nearby
}

struct Outlet {
  1: list<string> columns
  2: bool addressed
}

struct Wiring {
  1: map<Source, Routing> inputs
  2: map<string, Outlet> outputs
  3: optional i32 hint
  4: optional string settings
}

struct Stage {
  1: optional Program program
  2: optional Wiring wiring
}

struct Graph {
  1: map<string, Stage> spouts
  2: map<string, Stage> bolts
  5: optional list<string> dependency_jars
}

struct Resize {
  1: optional i32 wait_seconds
  2: optional i32 workers
  3: optional map<string, i32> executors
  5: optional string settings
}

struct Download {
  2: string session
}

struct Stop {
  1: optional i32 wait_seconds
}

struct Start {
  1: i32 status // 1 active, 2 inactive
}

struct Right {
  1: i32 holder // 1 everyone, 2 a user
  3: i32 access // the sum of 1 read, 2 write and 4 admin
}

struct Rights {
  1: list<Right> rights
}

service Master {
  Member getLeader() throws (1: Denied denied)
  string getNimbusConf() throws (1: Denied denied)
  Overview getClusterInfo() throws (1: Denied denied)
  Running getTopologyInfoWithOpts(1: string id, 2: Detail detail) throws (1: Gone gone, 2: Denied denied)
  Graph getTopology(1: string id) throws (1: Gone gone, 2: Denied denied)
  string getTopologyConf(1: string id) throws (1: Gone gone, 2: Denied denied)
  void rebalance(1: string name, 2: Resize resize) throws (1: Gone gone, 2: Rejected rejected, 3: Denied denied)

  // The client sends and receives the Graph of these two with all its fields, declared here or not.
  Graph getUserTopology(1: string id) throws (1: Gone gone, 2: Denied denied)
  void submitTopologyWithOpts(1: string name, 2: string jar, 3: string settings, 4: Graph graph, 5: Start start)
    throws (1: Taken taken, 2: Rejected rejected, 3: Denied denied)
  void killTopologyWithOpts(1: string name, 2: Stop stop) throws (1: Gone gone, 2: Denied denied)
  string beginFileUpload() throws (1: Denied denied)
  void uploadChunk(1: string location, 2: binary chunk) throws (1: Denied denied)
  void finishFileUpload(1: string location) throws (1: Denied denied)

  string beginCreateBlob(1: string key, 2: Rights rights) throws (1: Denied denied, 2: Taken taken)
  void deleteBlob(1: string key) throws (1: Denied denied, 2: NoSuchBlob missing)
  Download beginBlobDownload(1: string key) throws (1: Denied denied, 2: NoSuchBlob missing)
  binary downloadBlobChunk(1: string session) throws (1: Denied denied)
  string beginUpdateBlob(1: string key) throws (1: Denied denied, 2: NoSuchBlob missing)
  void uploadBlobChunk(1: string session, 2: binary chunk) throws (1: Denied denied)
  void finishBlobUpload(1: string session) throws (1: Denied denied)
  void cancelBlobUpload(1: string session) throws (1: Denied denied)
  void createStateInZookeeper(1: string key)
}
