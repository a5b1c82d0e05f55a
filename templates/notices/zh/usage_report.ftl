## The tables of `hermes usage`, which are plain text

report-column = { $column ->
    [agent] 智能体
    [day] 日期
    [person] 用户
    [chat] 聊天
    [job] 定时任务
    [model] 模型
    [purpose] 用途
    [calls] 调用次数
    [in] 输入
    [cached] 命中缓存
    [out] 输出
    [cost] 费用
   *[last] {""}
  }
report-all = 合计
report-more = 其余 { $count } 项
report-lists-all = --by { $name } 可列出全部
report-nothing = { $first } 至 { $last } 没有调用过模型。
report-budget = 今天的总预算：{ $used }
report-one-agent = 以上只是智能体 `default` 的用量。`hermes usage --by agent` 显示所有智能体。
