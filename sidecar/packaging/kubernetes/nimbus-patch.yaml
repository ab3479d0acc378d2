# Gives Weir's jar to a Nimbus whose container is named "nimbus". It replaces STORM_EXT_CLASSPATH, so
# add your own entries. See docs/packages.md.
spec:
  template:
    spec:
      initContainers:
        - name: weir-jar
          image: weir:latest
          imagePullPolicy: IfNotPresent
          command: [cp, /usr/local/lib/weir/weir-storm.jar, /extlib/]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: weir-jar, mountPath: /extlib}
      containers:
        - name: nimbus
          env:
            - {name: STORM_EXT_CLASSPATH, value: /extlib/weir-storm.jar}
          volumeMounts:
            - {name: weir-jar, mountPath: /extlib, readOnly: true}
      volumes:
        - {name: weir-jar, emptyDir: {}}
