<?xml version="1.0" encoding="UTF-8"?>
<Configuration shutdownHook="disable">
  <Appenders>
    <Console name="console" target="SYSTEM_ERR">
      <PatternLayout pattern="%d{HH:mm:ss.SSS} %level %logger{1} %message%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <Root level="${sys:weir.dev.log.level:-info}">
      <AppenderRef ref="console"/>
    </Root>
  </Loggers>
</Configuration>
