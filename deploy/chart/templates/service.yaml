apiVersion: v1
kind: Service
metadata:
  {{- include "hpt.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "hpt.selector" . | nindent 4 }}
  ports:
    - name: api
      port: 7420
      targetPort: grpc
      appProtocol: {{ if .Values.tls.existingSecret }}tls{{ else }}grpc{{ end }}
    {{- if .Values.metrics.enabled }}
    - {name: metrics, port: 7422, targetPort: metrics, appProtocol: http}
    {{- end }}
    {{- if include "hpt.dashboard" . }}
    - name: dashboard
      port: 7423
      targetPort: dashboard
      appProtocol: {{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
    {{- end }}
