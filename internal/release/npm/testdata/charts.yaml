charts:
  cert-manager: {namespace: cert-manager, colour: grün}
  shop:
    needs: [cert-manager]
    timeout: 90s
