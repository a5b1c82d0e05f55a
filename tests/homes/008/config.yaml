display: {language: en}
memory: {provider: holographic}
learning: {enabled: false}
