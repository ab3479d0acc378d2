<?xml version="1.0" encoding="UTF-8"?>
<FindBugsFilter>
  <!-- The wire type of a varint is 0. It is spelled out to match the other kind of tag. -->
  <Match>
    <Class name="weir.probe.Message"/>
    <Bug pattern="INT_VACUOUS_BIT_OPERATION"/>
  </Match>
  <!-- Only the executor's thread touches these; what others read is atomic. -->
  <Match>
    <Class name="weir.probe.WaitClock"/>
    <Or>
      <Field name="lastStart"/>
      <Field name="lastEnd"/>
      <Field name="workAtLastEnd"/>
      <Field name="emptyPoll"/>
    </Or>
    <Bug pattern="AT_NONATOMIC_64BIT_PRIMITIVE"/>
  </Match>
  <!-- Only its own thread touches these; the flags that it shares with Storm are atomic. -->
  <Match>
    <Class name="weir.storm.SpoutHold"/>
    <Bug pattern="AT_STALE_THREAD_WRITE_OF_PRIMITIVE"/>
  </Match>
  <!-- An executor's controls and its token bucket are made to be shared between threads. -->
  <Match>
    <Class name="weir.probe.ExecutorMeter"/>
    <Method name="controls"/>
    <Bug pattern="EI_EXPOSE_REP"/>
  </Match>
  <Match>
    <Class name="weir.probe.ExecutorControls"/>
    <Method name="tokenBucket"/>
    <Bug pattern="EI_EXPOSE_REP"/>
  </Match>
  <!-- It wraps a spout that is already open, and is never serialized. -->
  <Match>
    <Class name="weir.storm.StormSpoutControl$ThrottledSpout"/>
    <Bug pattern="SE_TRANSIENT_FIELD_NOT_RESTORED"/>
  </Match>
</FindBugsFilter>
