# Model-written questions. The arguments are left open: only the choice of tool is scored.
- {question: 上海今天天气怎么样？, expect: tool_a}
- {question: 广州现在多少度？, expect: tool_a}
- {question: 杭州在下雨吗？, expect: tool_a}
- {question: 查一下成都的天气, expect: tool_a}
- {question: 哈尔滨今天冷不冷？, expect: tool_a}
- {question: 我在深圳，出门要带伞吗？, expect: tool_a}
- {question: 青岛今天风大吗？, expect: tool_a}
- {question: 告诉我西安的气温, expect: tool_a}

- {question: 175 乘以 23 等于多少？, expect: tool_b}
- {question: 帮我算一下 (48 + 97) * 13, expect: tool_b}
- {question: 9801 除以 99 是多少？, expect: tool_b}
- {question: 2 的 20 次方是多少？, expect: tool_b}
- {question: 计算 3456 - 1789, expect: tool_b}
- {question: 7225 的平方根是多少？, expect: tool_b}
- {question: 860 的 35% 是多少？, expect: tool_b}
- {question: 求 1234 加 5678 的和, expect: tool_b}

- {question: 贵州茅台的股价是多少？, expect: tool_c}
- {question: 查一下特斯拉的股票, expect: tool_c}
- {question: 腾讯今天涨了还是跌了？, expect: tool_c}
- {question: MSFT 现在多少钱一股？, expect: tool_c}
- {question: 比亚迪的最新股价, expect: tool_c}
- {question: 股票 600036 的行情怎么样？, expect: tool_c}
- {question: 英伟达的股票现在什么价格？, expect: tool_c}
- {question: 宁德时代今天的涨幅是多少？, expect: tool_c}

- {question: 你好！, expect: none}
- {question: 谢谢你的帮助, expect: none}
- {question: 讲个笑话吧, expect: none}
- {question: 《红楼梦》的作者是谁？, expect: none}
