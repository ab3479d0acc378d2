<?xml version="1.0" encoding="UTF-8"?>
<!-- Lays out Storm's jars as a release does: lib for the daemons and clients, lib-worker for workers. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.github.weir-sidecar</groupId>
  <artifactId>weir-dev-storm</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <!-- storm.version is given on the command line. The scope "provided" keeps a jar from workers. -->
  <dependencies>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-client</artifactId>
      <version>${storm.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-server</artifactId>
      <version>${storm.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <!-- Later versions insist on Flux's parent pom, which some mirrors lack. -->
        <version>2.8</version>
        <executions>
          <execution>
            <id>daemons</id>
            <phase>validate</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <outputDirectory>${project.basedir}/lib</outputDirectory>
            </configuration>
          </execution>
          <execution>
            <id>workers</id>
            <phase>validate</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <outputDirectory>${project.basedir}/lib-worker</outputDirectory>
              <includeScope>runtime</includeScope>
            </configuration>
          </execution>
          <!-- Flux bundles its own libraries, so it is taken alone and comes last on a class path. -->
          <execution>
            <id>flux</id>
            <phase>validate</phase>
            <goals>
              <goal>copy</goal>
            </goals>
            <configuration>
              <outputDirectory>${project.basedir}/lib-flux</outputDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>org.apache.storm</groupId>
                  <artifactId>flux-core</artifactId>
                  <version>${storm.version}</version>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
